"""The Viewer resource: Kubeflow Pipelines' `kubeflow.org/v1beta1`, and what Trainboard adds to it."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, field

from trainboard.api.durations import Duration
from trainboard.api.meta import Condition, Json, Model, Stub
from trainboard.api.schema import doc
from trainboard.api.tfjob import ServiceType

LAST_USED_ANNOTATION = "trainboard.dev/last-used"

Phase = Literal["Pending", "Ready", "Waiting", "Stopped", "Failed"]
Port = Annotated[int, Meta(ge=1, le=65535)]


class PipelinesSpec(Model):
    log_dir: Annotated[str, doc("One location, or `name:location,...`.")] = ""
    tensorflow_image: str = ""


class Route(Model):
    base_prefix: Annotated[str, doc("The path is <basePrefix>/<namespace>/<name>/.")] = ""
    rewrite: Annotated[str, doc("What the program sees in place of that path.")] = ""
    timeout: Duration | None = None
    headers: Annotated[dict[str, str], doc("Set on every request.")] = {}


class ViewerSpec(Model):
    type: Annotated[str, doc("tensorboard (default), files, jupyter, serving, or a ViewerType's name.")] = "tensorboard"
    path: Annotated[str, doc("pvc://claim/dir, gs://, s3://, hdfs://, or a path under a mount.")] = ""
    paths: Annotated[dict[str, str], doc("Several locations by name, for comparing runs.")] = {}
    tensorboard_spec: Annotated[PipelinesSpec | None, doc("Kubeflow Pipelines' spelling of path and image.")] = None
    image: str = ""
    pod_template_spec: Annotated[Json, doc("Laid over the type's pod template.")] = {}
    port: Port | None = None
    writable: bool | None = None
    volume_role: Annotated[
        Literal["Guest", "Owner"] | None, doc("A Guest gives way to other pods on a ReadWriteOnce volume.")
    ] = None
    auth: Annotated[Literal["Token", "None"] | None, doc("Token by default, for a viewer that can write.")] = None
    route: Route | None = None
    service_type: ServiceType = "ClusterIP"
    suspend: bool = False
    idle_timeout: Annotated[Duration | None, doc("Stop after this long without use, such as 2h.")] = None


class ViewerStatus(Model):
    phase: Phase | None = None
    reason: str = ""
    message: Annotated[str, doc("Why the viewer is not ready.")] = ""
    url: str = ""
    conditions: list[Condition] = []


class Viewer(Stub):
    spec: ViewerSpec
    status: ViewerStatus = field(default_factory=ViewerStatus)
