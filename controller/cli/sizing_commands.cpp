#include "cli/parser.h"
#include "input/selector_flags.h"

namespace nodefit {

namespace {

void addCount(CLI::App* scale, const std::string& name, std::optional<std::int64_t>& count, const std::string& help) {
  const auto read = [name, &count](const std::string& typed) {
    const std::int64_t least = name == "--max" ? 1 : 0;
    const bool endsAutoscaling = name == "--max" && typed == "none";
    count = endsAutoscaling ? 0 : toInteger(typed).value_or(-1);
    if (endsAutoscaling || (count >= least && count <= api::kMostReplicas)) return;
    throw CLI::ValidationError(
        name, fmt::format("{} is not a whole number from {} to {}", quote(typed), least, api::kMostReplicas));
  };
  scale->add_option_function<std::string>(name, read, help)->type_name("N");
}

}  // namespace

void CommandLine::addSet() {
  CLI::App* set =
      add("set", commands::set, "Size nodes from flags alone",
          "nodefit set --cpus 2 --memory 4g\n  nodefit set --role worker --total-cpus 4 --total-memory 50%");
  plan::SetRequest& request = options_.set.request;
  CLI::Option* nodes = set->add_option("node", options_.names, "Default: every node")->type_name("NAME");
  CLI::Option* role = addChoice(set, "--role", role_, {"worker", "control-plane"}, "Only these nodes")->excludes(nodes);
  const auto readSelector = [&request](const std::string& text) {
    require("--selector", commands::selectByLabels(request, text));
  };
  set->add_option_function<std::string>("-l,--selector", readSelector, "Only the nodes with these labels")
      ->type_name("SELECTOR")
      ->excludes(nodes)
      ->excludes(role);
  CLI::Option* like =
      set->add_option("--like", options_.set.like, "Copy the size of a Node, in YAML or JSON; - for standard input")
          ->type_name("FILE");
  set->add_option("--like-node", options_.set.likeNode, "The Node to copy, where that file has several")
      ->type_name("NAME")
      ->needs(like);
  addSizeFlags(set, request.edits);
  addDryRunWithOutput(set);
  set->final_callback([this, set, &request] {
    request.nodeNames.insert(options_.names.begin(), options_.names.end());
    if (!role_.empty()) commands::selectRole(request, role_);
    if (request.edits.empty() && options_.set.like.empty()) {
      throw CLI::RequiredError("A size, such as --cpus 2 --memory 4g,");
    }
    checkSizeFlags(*set);
  });
  addChangeFlags(set);
}

void CommandLine::addScale() {
  CLI::App* scale = add("scale", commands::scale, "Add workers to a kind cluster, or remove them",
                        "nodefit scale gpu --replicas 2 --memory 2g --capacity nvidia.com/gpu=1\n"
                        "  nodefit scale gpu --min 0 --max 5");
  plan::ScaleRequest& request = options_.scale;
  const auto readName = [&request](const std::string& typed) {
    // As kubectl would have it.
    request.pool =
        plan::poolMeantBy(typed.starts_with(plan::kPoolPrefix) ? typed : plan::kPoolPrefix + typed).value_or("");
    const auto [space, name] = api::splitName(request.pool);
    if (api::isPoolName(space) && api::isPoolName(name)) return;
    throw CLI::ValidationError("pool", fmt::format("{} is not {}", quote(typed), api::kPoolNameRule));
  };
  scale->add_option_function<std::string>("pool", readName, "It is made if there is none")
      ->required()
      ->type_name("NAME");
  addCount(scale, "--replicas", request.replicas, "How many workers; default for a new pool: 1");
  addCount(scale, "--min", request.min, "The fewest that Cluster Autoscaler may leave; default 0");
  addCount(scale, "--max", request.max, "The most that Cluster Autoscaler may ask for; none ends autoscaling");
  addSizeFlags(scale, request.edits);
  addDryRunWithOutput(scale);
  addChangeFlags(scale);
  scale->final_callback([scale, &request] {
    const bool hasCount = request.replicas || request.min || request.max;
    if (!hasCount && request.edits.empty()) throw CLI::RequiredError("--replicas, --max or a size");
    if (request.min && request.max == 0) throw CLI::ExcludesError("--min", "--max none");
    checkSizeFlags(*scale);
  });
}

void CommandLine::addMirror() {
  CLI::App* mirror = add("mirror", commands::mirror, "Give the cluster the node pools of a real one",
                         "kubectl --context prod get nodes -o json | nodefit mirror -");
  commands::MirrorArguments& asked = options_.mirror;
  mirror->add_option("file", asked.file, "Its Nodes, in YAML or JSON; - for standard input")->type_name("FILE");
  addSizeFlag(mirror, "--total-memory", "What the cluster may really use, such as 8g; default: half of the host",
              asked.options.totals);
  addSizeFlag(mirror, "--total-cpus", "A limit on its CPU time, such as 4 or 50%; default: none", asked.options.totals);
  const auto readMaxWorkers = [&asked](const std::string& typed) {
    const std::int64_t most = toInteger(typed).value_or(0);
    if (typed != "auto" && (most < 1 || most > api::kMostReplicas)) {
      throw CLI::ValidationError("--max-workers", fmt::format("{} is not auto, or from 1 to 100", quote(typed)));
    }
    asked.options.maxWorkers = most;
  };
  mirror
      ->add_option_function<std::string>("--max-workers", readMaxWorkers,
                                         "It is remembered; default: auto, one for each GiB")
      ->type_name("N");
  mirror->add_option("--pool", asked.choice.pools, "Only this pool of the file; may repeat")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->type_name("NAME");
  mirror->add_option("--zones", asked.choice.mostZones, "At most this many zones for each pool")
      ->check(CLI::Range(1, 1000).description(""))
      ->type_name("N");
  mirror->add_option("--per-zone", asked.options.perZone, "Workers for each zone of a pool; default: one for each Node")
      ->check(CLI::Range(1, 50).description(""))
      ->type_name("N");
  addKindConfigFlags(mirror);
  addDryRunWithOutput(mirror);
  mirror->add_flag("--with-pools", asked.withPools, "With -o, print the pools that add the workers too")
      ->needs("--output");
  addChangeFlags(mirror);
  mirror->final_callback([&asked] {
    if (asked.file.empty() && !asked.kindConfig) throw CLI::RequiredError("A file of Nodes, or - for standard input,");
  });
}

void CommandLine::addKindConfigFlags(CLI::App* mirror) {
  commands::MirrorArguments& asked = options_.mirror;
  CLI::Option* kindConfig =
      mirror->add_flag("--kind-config", asked.kindConfig, "Print the config that kind needs before Kubernetes 1.36");
  const auto readVersion = [&asked](const std::string& typed) {
    asked.kubernetesMinor = static_cast<int>(toInteger(cut(cut(typed, '.').second, '.').first).value_or(0));
    if (asked.kubernetesMinor == 0) {
      throw CLI::ValidationError("--kubernetes-version", quote(typed) + " is not such as 1.36");
    }
  };
  mirror
      ->add_option_function<std::string>("--kubernetes-version", readVersion,
                                         "Of kind's node image; the default config suits 1.32 to 1.36")
      ->type_name("VERSION")
      ->needs(kindConfig);
}

}  // namespace nodefit
