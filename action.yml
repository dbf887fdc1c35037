name: nodefit
description: Installs nodefit, and gives the nodes of the current kind, k3d or minikube cluster a size.
inputs:
  set:
    description: The arguments of `nodefit set`, such as `--cpus 2 --memory 4g`. With none, nodefit is only installed.
    default: ""
  version:
    description: The release to install. The default is the one that this action came with.
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      env:
        REPOSITORY: ${{ github.server_url }}/${{ github.action_repository || github.repository }}
        VERSION: ${{ inputs.version }}
      run: |
        own=$(sed -n 's/^project(nodefit VERSION \([^ ]*\).*/\1/p' "$GITHUB_ACTION_PATH/CMakeLists.txt")
        "$GITHUB_ACTION_PATH/hack/release/download.sh" "$REPOSITORY" "${VERSION:-$own}" "$RUNNER_TEMP/nodefit"
        echo "$RUNNER_TEMP/nodefit" >>"$GITHUB_PATH"
    - if: inputs.set != ''
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.set }}
      # xargs honours quotes, and expands nothing.
      run: xargs nodefit set <<<"$ARGUMENTS"
