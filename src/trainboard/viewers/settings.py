"""The operator's settings that bear on Viewers."""

from __future__ import annotations

from dataclasses import dataclass

from trainboard.api.settings import setting

_DNS_NAME = r"[a-z0-9]([-.a-z0-9]*[a-z0-9])?"
_GATEWAY = {"pattern": rf"{_DNS_NAME}/{_DNS_NAME}", "expected": "NAMESPACE/NAME"}
_HOST = {"pattern": rf"\*|(\*\.)?{_DNS_NAME}", "expected": "a host name, such as ml.example.com"}


@dataclass(frozen=True)
class ViewerSettings:
    image: str = setting("trainboard:dev", "TRAINBOARD_IMAGE", "Trainboard's own image, which built-in viewers run.")
    tensorboard_image: str = setting("", "TENSORBOARD_IMAGE", "Run TensorBoards on this image, and not Trainboard's.")
    viewer_pull_secrets: str = setting(
        "",
        "VIEWER_PULL_SECRETS",
        "Secrets, in each viewer's namespace, for pulling Trainboard's image.",
        pattern=rf"{_DNS_NAME}(,{_DNS_NAME})*",
        expected="names with commas between them",
    )
    viewer_priority_class: str = setting("", "VIEWER_PRIORITY_CLASS", "The PriorityClass of viewers that are guests.")
    token_key_file: str = setting(
        "", "TRAINBOARD_TOKEN_KEY_FILE", "Holds the key behind viewers' tokens. Unset makes a new key at each start."
    )
    max_num_viewers: int = setting(0, "MAX_NUM_VIEWERS", "How many TensorBoards run in a namespace. 0 is no limit.")
    rwo_pvc_scheduling: bool = setting(True, "RWO_PVC_SCHEDULING", "Keep viewers out of the way on ReadWriteOnce.")
    rwo_linger_seconds: int = setting(
        120, "RWO_LINGER_SECONDS", "How long a viewer stays on a node after the pod that it followed there is done."
    )
    use_istio: str = setting(
        "",
        "USE_ISTIO",
        "Give each viewer a VirtualService. Unset means: if ISTIO_GATEWAY is set.",
        pattern="(?i)true|false",
        expected="true or false",
    )
    istio_gateway: str = setting("", "ISTIO_GATEWAY", "Unset means kubeflow/kubeflow-gateway.", **_GATEWAY)
    istio_host: str = setting("*", "ISTIO_HOST", "The host of the VirtualServices.", **_HOST)
    http_route_gateway: str = setting(
        "", "HTTP_ROUTE_GATEWAY", "Give each viewer an HTTPRoute on this Gateway.", **_GATEWAY
    )
    http_route_host: str = setting("*", "HTTP_ROUTE_HOST", "The host of the HTTPRoutes.", **_HOST)
    viewer_base_url: str = setting(
        "",
        "VIEWER_BASE_URL",
        "The gateway's address, which goes before a route in status.url.",
        pattern=r"https?://[^/\s]+/?",
        expected="an address such as https://ml.example.com",
    )
    cluster_domain: str = setting(
        "cluster.local", "CLUSTER_DOMAIN", "Ends Services' names in routes.", pattern=_DNS_NAME, expected="a domain"
    )
    enable_culling: bool = setting(False, "ENABLE_CULLING", "Stop Kubeflow's Notebooks when they are idle.")
    cull_idle_time: int = setting(1440, "CULL_IDLE_TIME", "After how many minutes a Notebook is idle.")
    add_fsgroup: bool = setting(True, "ADD_FSGROUP", "Give fsGroup 100 to a Notebook with no security context.")

    @property
    def istio(self) -> bool:
        return self.use_istio.lower() == "true" if self.use_istio else bool(self.istio_gateway)
