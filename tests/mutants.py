"""Breaks the core in one place at a time, in a copy of the tree, and fails unless the fast tests notice each.

python3 tests/mutants.py [NAME...]
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
STEPS = "src/plan/node/change_steps.cpp"
PHASES = "src/plan/node/step.cpp"
IMAGE = "src/agent/disk_image.cpp"
MACHINE = "src/plan/node/machine_step.cpp"
WRITES = "controller/reconcile/container_writes.cpp"
# By name: the file, a text in it, and what takes its place.
MUTANTS = {
    "limits-not-read-back": (WRITES, "return plan::checkReadBack(*node.seen.container, changes);", "return {};"),
    "record-not-read-back": (
        WRITES,
        "  if (isStored()) return {};\n  return api",
        "  if (true) return {};\n  return api",
    ),
    "trial-not-taken-back": (WRITES, "TRY(setLimits(node, plan::limitsToTakeBack(node.seen)));", ""),
    "no-intent": (PHASES, "&S::recordIntent, &S::listOriginalsBefore, ", ""),
    "no-trial": (STEPS, "record.trial = std::move(trial);", ""),
    "no-second-check": (
        PHASES,
        "&S::lowerNode, &S::readLoadAgain, &S::makeRoomIfBlocked, &S::checkLoad",
        "&S::lowerNode",
    ),
    "node-not-lowered-first": (STEPS, "if (!update) return SkipPhase{};", "if (true) return SkipPhase{};"),
    "not-raised-first": (PHASES, "&S::readLoadBeforeRaising, &S::raiseLimits", ""),
    "no-lease": ("controller/reconcile/step_executor.cpp", "plan::needsLease(step) && !context_.mayWrite()", "false"),
    "originals-kept": (PHASES, "&S::listOriginalsAfter, &S::recordArrival", ""),
    "taint-kept": (PHASES, "&S::removeStartupTaint, ", ""),
    "labels-not-written": (STEPS, "if (!labelling) return GoOn{};", "if (true) return GoOn{};"),
    "pod-view-not-lowered": (STEPS, "if (!lowered) return GoOn{};", "if (true) return GoOn{};"),
    "node-that-stays-down-is-left": (
        "src/plan/node/restart_steps.cpp",
        "if (goesBack) return",
        "if (true) return",
    ),
    "swap-not-restored": (
        "src/plan/node/node_plan.cpp",
        "  if (wanted.cpu) wanted.cpu",
        "  if (!size.limits.swap) wanted.swap.reset();\n  if (wanted.cpu) wanted.cpu",
    ),
    "outage-never-ends": (
        "controller/reconcile/binding_reconciler.cpp",
        "if (clusterAnswers) entry->state.outageSince.reset();",
        "",
    ),
    "disk-moved-unasked": (
        "src/plan/node/disk.cpp",
        "if (wanted.mayRestartNode) return {};",
        "if (wanted.disk) return {};",
    ),
    "disk-too-small": ("src/plan/node/shrink_guard.cpp", "if (disk) TRY", "if (false) TRY"),
    "safe-is-force": ("src/plan/node/shrink_guard.cpp", "if (!forced) TRY(checkFit", "if (false) TRY(checkFit"),
    "control-plane-unguarded": ("src/plan/node/shrink_guard.cpp", "if (controlPlane) TRY", "if (false) TRY"),
    "dead-kubelet-is-ready": ("src/plan/node/conclusion.cpp", "if (!arrival.shortfall) arrival", "if (false) arrival"),
    "share-grows-at-once": (
        "src/plan/fleet/totals.cpp",
        "if (tooLarge == counted.end()) return;",
        "if (true) return;",
    ),
    "total-forgets-a-suspended-node": (
        "src/plan/fleet/totals.cpp",
        "if (!desired.restores()) limit",
        "if (false) limit",
    ),
    "unset-hides-nothing": ("src/plan/fleet/layers.cpp", "if (isOpen(field)) merged_.sources[field] = name;", ""),
    "undo-deletes-an-edit": ("src/plan/edit/undo.cpp", "state.isBefore(change) || state.isAfter(change)", "true"),
    "interrupted-command-is-lost": ("src/plan/edit/edit.cpp", "!unfinished || unfinished->isStored", "true"),
    "prune-deletes-what-git-took-over": ("src/plan/edit/apply.cpp", "all_of(writers, isUs)", "any_of(writers, isUs)"),
    "failed-move-empties-the-directories": (
        IMAGE,
        "if (!hasDiskImage(files)) return moved;",
        "if (!hasDiskImage(files)) return emptyPlainDirectories(files);",
    ),
    "half-filled-image-gets-its-name": (
        IMAGE,
        "Result<> filled = fillNextImage(node, size);",
        "std::ignore = fillNextImage(node, size); Result<> filled;",
    ),
    "image-that-cannot-be-mounted-stays": (IMAGE, "if (!hadImage) TRY", "if (false) TRY"),
    "half-staged-files-are-kept": (
        IMAGE,
        "TRY(files.copyTree(placeOn(kDiskMount, directory), placeOn(kStaged, directory), {}));",
        "std::ignore = files.copyTree(placeOn(kDiskMount, directory), placeOn(kStaged, directory), {});",
    ),
    "copied-file-is-deleted": (IMAGE, "takeIn(files, kKubeletDirectory) && moved", "moved"),
    "copied-file-misses-a-full-disk": (
        IMAGE,
        "TRY(copyEach(files, copiedIn(files, kKubeletDirectory), placeOn(kStaged, kKubeletDirectory)));",
        "",
    ),
    "old-copy-overwrites-an-edit": (IMAGE, "return files.rename(kNextTakenIn, kTakenIn);", "return {};"),
    "files-move-under-running-pods": ("src/agent/disk.cpp", "TRY(forbidMovesUntilNextStart(files_));", "{}"),
    "hooks-go-before-the-image": ("src/agent/disk.cpp", "if (hasDiskImage(files_)) return installHooks();", ""),
    "pins-stay": ("src/agent/images.cpp", "if (image.labels.contains(kOwnPinLabel)) TRY", "if (false) TRY"),
    "hard-links-are-split": ("src/agent/tree_copy.cpp", "status.st_nlink > 1", "false"),
    "inlet-stays": ("src/agent/link.cpp", "if (hasInlet(node.files)) TRY", "if (false) TRY"),
    "failed-removal-is-forgotten": (
        "src/agent/change.cpp",
        "if (state.drifted.contains(name)) return",
        "if (false) return",
    ),
    "own-threshold-dropped": (
        "src/plan/node/kubelet_rules.cpp",
        "evictionMemory.value_or(kept);",
        "evictionMemory.value_or(api::Bytes{});",
    ),
    "data-of-a-worker-not-checked": (MACHINE, "if (hasContainer()) return requireNoData();", ""),
    "token-not-revoked": (MACHINE, "    status_.mayHaveToken = true;\n", ""),
    "worker-does-not-wait-for-room": (MACHINE, "if (!seen_.birth.awaitedNode.empty())", "if (false)"),
    "worker-not-drained": (MACHINE, "isDrained ? std::nullopt : drain()", "isDrained || true ? std::nullopt : drain()"),
}


def succeeds(tree: Path, *command: str) -> bool:
    try:
        return subprocess.run(command, cwd=tree, capture_output=True, timeout=1800).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def who_notices(tree: Path) -> str:
    if not succeeds(tree, "cmake", "--build", "build", "--parallel", "2", "--target", "unit_tests", "simulate"):
        sys.exit("it does not compile")
    if not succeeds(tree, "build/tests/unit/unit_tests", "--gtest_fail_fast"):
        return "the unit tests"
    return "" if succeeds(tree, "build/tests/sim/simulate", "1000") else "the simulator"


def survives(tree: Path, name: str) -> bool:
    path, text, replacement = MUTANTS[name]
    whole = (tree / path).read_text()
    (tree / path).write_text(whole.replace(text, replacement, 1))
    noticed_by = who_notices(tree)
    (tree / path).write_text(whole)
    print(f"{name}: noticed by {noticed_by or 'NOTHING'}", flush=True)
    return not noticed_by


def main() -> None:
    for name, (path, text, _) in MUTANTS.items():
        if text not in (ROOT / path).read_text():
            sys.exit(f"{name}: {path} no longer has {text!r}")
    with tempfile.TemporaryDirectory() as directory:
        tree = Path(directory) / "tree"
        shutil.copytree(ROOT, tree, ignore=shutil.ignore_patterns(".git", "build", "build-*"))
        options = "-DNODEFIT_TESTS=ON", "-DNODEFIT_AGENT_ARCHITECTURES=amd64", "-DCMAKE_BUILD_TYPE=None"
        if not succeeds(tree, "cmake", "-S", ".", "-B", "build", *options) or who_notices(tree):
            sys.exit("the tests fail with nothing broken")
        survivors = [name for name in sys.argv[1:] or MUTANTS if survives(tree, name)]
    sys.exit(f"nothing notices {', '.join(survivors)}" if survivors else 0)


if __name__ == "__main__":
    main()
