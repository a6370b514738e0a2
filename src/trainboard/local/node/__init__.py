"""The process node: a stand-in for the kubelet that runs each container's command as a local process.

Pure: `expansion`, `mapping`, `environment`, `launch`, `status`.
With I/O: `agent` runs a `pod` worker for each pod, which runs its `container`s; `server` answers the API server.
"""
