"""What a client writes into a pod for the process node to read."""

PYTHON_ANNOTATION = "trainboard.dev/python"  # the interpreter that `python` means in the pod
CODE_VOLUME = "trainboard-code"  # the emptyDir that is kept after its pod, as it is the working directory
