"""Real all-reduce training survives the death of a worker."""

import json
import re

import pytest
from ruamel.yaml import YAML

from tests.e2e.cluster.layout import CHECKOUT
from tests.e2e.harness.storage import shared_volume_for
from tests.submitted import Submitted

EXAMPLE = CHECKOUT / "examples" / "digits"

# In its first run, worker 1 gets SIGKILL as soon as it says that its third epoch is done.
KILLED_ONCE = """
import os, pathlib, subprocess, sys
mark = pathlib.Path("/mnt/digits/killed")
trainer = subprocess.Popen([sys.executable, "-u", *sys.argv[1:]], stdout=subprocess.PIPE, text=True)
for line in trainer.stdout:
    print(line, end="", flush=True)
    if line.startswith("epoch 3/") and os.environ["HOSTNAME"].endswith("-1") and not mark.exists():
        mark.touch()
        trainer.kill()
sys.exit(137 if trainer.wait() < 0 else trainer.returncode)
"""


@pytest.mark.timeout(420)
async def test_a_killed_worker_costs_one_restart_and_training_resumes(cluster, kube, namespace, cli, tmp_path):
    claim, job = YAML(typ="safe").load_all(EXAMPLE / "job.yaml")
    del job["spec"]["tensorboard"]
    (trainer,) = job["spec"]["tfReplicaSpecs"]["Worker"]["template"]["spec"]["containers"]
    trainer |= {"image": cluster.host_image, "command": ["python", "-c", KILLED_ONCE, *trainer["command"][1:]]}
    (manifest := tmp_path / "job.yaml").write_text(f"{json.dumps(claim)}\n---\n{json.dumps(job)}\n")

    async with shared_volume_for(cluster, kube, namespace, "digits"):
        result = await cli("run", manifest, "--code", EXAMPLE)
    assert int(re.search(r"\[worker-0\] resumed from epoch (\d+)", result.stdout)[1]) >= 2
    assert float(re.search(r"\[worker-0\] held-out accuracy: ([\d.]+)", result.stdout)[1]) >= 0.95
    status = await Submitted(kube, namespace, "digits").status()
    assert status["restarts"] == 1
    assert [(each["replica"], each["exitCode"]) for each in status["failures"]] == [("digits-worker-1", 137)]
