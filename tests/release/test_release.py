"""What hack/release.sh has left in dist/, on an amd64 machine."""

import functools
import hashlib
import json
import os
import shutil

import pytest
import yaml

from harness.nodes import UNLIMITED, Engine, limits
from harness.release import DIST, VERSION, unpacked
from harness.sandbox import GI, MI, ROOT, run


@pytest.mark.parametrize("arch", ["amd64", "arm64"])
def test_the_linux_program_is_static_and_small_and_comes_with_its_licences(tmp_path, arch):
    program = unpacked(f"linux_{arch}", tmp_path)
    assert "statically linked" in run("file", program).stdout
    assert program.stat().st_size < 15 * MI
    assert {"curl.txt", "openssl.txt", "musl.txt", "yaml-cpp.txt"} <= {
        file.name for file in tmp_path.glob("licenses/*")
    }
    package = DIST / f"nodefit_{VERSION}_{arch}.deb"
    assert run("dpkg-deb", "--field", package, "Architecture", "Depends").stdout == f"Architecture: {arch}\n"
    run("dpkg-deb", "-x", package, tmp_path / "root")
    assert (tmp_path / "root/usr/bin/kubectl-nodefit").read_bytes() == program.read_bytes()


def test_the_arm64_program_sizes_and_restores_a_node(main, worker, tmp_path):
    nodefit = functools.partial(
        run, "qemu-aarch64-static", unpacked("linux_arm64", tmp_path), env={"KUBECONFIG": str(main.kubeconfig)}
    )
    nodefit("set", worker.name, "--cpus=1", "--memory=2g")
    assert (worker.limits(), worker.shown(), worker.pods_memory_limit()) == (limits(1000, 2 * GI), ("1", "2Gi"), 2 * GI)
    nodefit("status", "--check")
    nodefit("delete", "--all")
    assert (worker.limits(), worker.files_of_nodefit()) == (UNLIMITED, "")


def test_the_arm64_agent_reads_a_node_as_the_native_one_does(main, worker):
    main.nodefit("set", worker.name, "--memory=1g")
    agent = ROOT / "build-release/linux_amd64/agent/nodefit-agent-arm64"
    assert agent.stat().st_size < 2 * MI
    for file in agent, shutil.which("qemu-aarch64-static"):
        worker.engine.cli("cp", file, f"{worker.name}:/root")
    emulated = f"/root/qemu-aarch64-static /root/{agent.name}"
    describe, probe = "'[0,[]]'", "'[5,[1]]'"
    assert worker.sh(f"{emulated} {describe}") == worker.sh(f"/var/lib/nodefit-agent-* {describe}")
    assert "memory_kib=1048576" in worker.sh(f"{emulated} {probe}")


def test_the_images_load_and_the_native_one_runs():
    for arch in "arm64", "amd64":
        Engine().cli("load", "--input", DIST / f"nodefit-image-{arch}.tar.gz")
        assert Engine().get(f"/images/nodefit:{VERSION}/json")["Architecture"] == arch
    assert Engine().cli("run", "--rm", f"nodefit:{VERSION}", "--version") == f"nodefit {VERSION}"


@pytest.mark.parametrize(
    "bundle",
    [
        "etc/ssl/certs/ca-certificates.crt",
        "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "etc/ssl/ca-bundle.pem",
        "etc/ssl/cert.pem",
        None,
    ],
)
def test_the_systems_authorities_are_found_wherever_it_keeps_them(main, tmp_path, bundle):
    """In an otherwise empty root, with a kubeconfig that names no authority."""
    unpacked("linux_amd64", tmp_path)
    (tmp_path / "dev").mkdir()
    run("cp", "--archive", "/dev/urandom", tmp_path / "dev")
    config = yaml.safe_load(main.kubeconfig.read_text())
    del config["clusters"][0]["cluster"]["certificate-authority-data"]
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    if bundle:
        (tmp_path / bundle).parent.mkdir(parents=True)
        shutil.copy(main.home / "ca.pem", tmp_path / bundle)
    done = run(
        "chroot", tmp_path, "/nodefit", "status", "--kubeconfig=/kubeconfig", status=None, env={"SSL_CERT_FILE": ""}
    )
    assert (done.returncode, "certificate" in done.stderr) == ((0, False) if bundle else (1, True)), done.stderr


def test_the_manifests_carry_each_archives_checksum(tmp_path):
    shutil.copy(DIST / "SHA256SUMS", tmp_path)
    run("hack/release/manifests.sh", tmp_path, VERSION, "https://example.test/owner/name")
    platforms = yaml.safe_load((tmp_path / "nodefit.yaml").read_text())["spec"]["platforms"]
    assert len(platforms) == len(list(DIST.glob("nodefit_*.tar.gz")))
    for platform in platforms:
        directory, name = platform["uri"].rsplit("/", 1)
        assert directory == f"https://example.test/owner/name/releases/download/v{VERSION}"
        assert platform["sha256"] == hashlib.sha256((DIST / name).read_bytes()).hexdigest()
        assert f'url "{platform["uri"]}"\n    sha256 "{platform["sha256"]}"' in (tmp_path / "nodefit.rb").read_text()


def test_the_actions_steps_install_a_release_and_run_set_and_refuse_a_damaged_one(main, light, tmp_path, with_policy):
    release = tmp_path / f"releases/download/v{VERSION}"
    shutil.copytree(DIST, release)
    install, size = (step["run"] for step in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"])
    context = {
        "REPOSITORY": f"file://{tmp_path}",
        "VERSION": "",
        "GITHUB_ACTION_PATH": str(ROOT),
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_PATH": str(tmp_path / "path"),
    }
    run("bash", "-ec", install, env=context)
    path = f"{(tmp_path / 'path').read_text().strip()}:{os.environ['PATH']}"
    arguments = "-l 'light in (true)' --cpus 1"
    run("bash", "-ec", size, env={"PATH": path, "ARGUMENTS": arguments, "KUBECONFIG": str(main.kubeconfig)})
    assert light.limits() == limits(1000)
    (release / f"nodefit_{VERSION}_linux_amd64.tar.gz").write_text("damaged")
    assert "FAILED" in run("bash", "-ec", install, env=context, status=1).stdout
