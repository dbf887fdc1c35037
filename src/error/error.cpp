#include "nodefit/error/error.h"

namespace nodefit {

ErrorKind kindOfHttpStatus(long status) {
  switch (status) {
    case 401:
    case 403: return ErrorKind::Denied;
    case 404: return ErrorKind::NotFound;
    case 409: return ErrorKind::Conflict;
    case 410: return ErrorKind::Expired;
    case 500: return ErrorKind::Failed;
    case 408:
    case 429: return ErrorKind::Unavailable;
    default: return status > 500 ? ErrorKind::Unavailable : ErrorKind::Invalid;
  }
}

}  // namespace nodefit
