"""`make bench`: Trainboard beside a bare client and Kubernetes' Job controller, on a real API server."""
