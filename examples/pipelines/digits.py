"""A Kubeflow pipeline: prepare data, train on two workers, and test the model from the volume.

    TRAINBOARD_IMAGE=REGISTRY/trainboard:TAG python examples/pipelines/digits.py pipeline.yaml

That compiles it, with a claim of its own for each run. docs/pipelines.md shows how to run `digits` on a laptop.
"""

import sys
from pathlib import Path

from kfp import compiler, dsl, kubernetes

from trainboard.pipelines import Claim, tfjob_step

SHARED = {"image": "tensorflow/tensorflow:2.21.0", "code": Path(__file__).parents[1] / "training", "timeout": "30m"}


def steps(claim, epochs):
    prepare = tfjob_step(
        name="prepare", command=["python", "prepare.py", "/data"], volumes={"/data": Claim(claim, "data")}, **SHARED
    )
    data = Claim(claim, "data", read_only=True)
    train = tfjob_step(
        name="train",
        command=["python", "fit.py", "--epochs", epochs, "--out", "$(EXPORT_DIR)"],
        workers=2,
        volumes={"/data": data, "/out": claim},
        data_dir="/data",
        model_dir="/out/checkpoints",
        log_dir="/out/logs",
        export_dir="/out/export",
        **SHARED,
    ).after(prepare)
    tfjob_step(
        name="evaluate",
        command=["python", "evaluate.py"],
        volumes={"/data": data, "/model": Claim(claim, "export", read_only=True)},
        data_dir="/data",
        export_dir="/model",
        **SHARED,
    ).after(train)
    return train.outputs["model"]


@dsl.pipeline
def digits(claim: str, epochs: int = 10) -> dsl.Model:
    """On a claim that exists."""
    return steps(claim, epochs)


@dsl.pipeline
def digits_on_a_new_claim(storage_class: str = "standard", epochs: int = 10) -> dsl.Model:
    claim = kubernetes.CreatePVC(
        pvc_name_suffix="-digits", access_modes=["ReadWriteOnce"], size="1Gi", storage_class_name=storage_class
    ).set_caching_options(False)
    return steps(claim.outputs["name"], epochs)


if __name__ == "__main__":
    compiler.Compiler().compile(digits_on_a_new_claim, sys.argv[1])
