"""Print the accuracy of the newest model in EXPORT_DIR on the digits that prepare.py held out."""

import os
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import numpy as np
import tensorflow as tf

newest = max(Path(os.environ["EXPORT_DIR"]).glob("[0-9]*"), key=lambda version: int(version.name))
test = np.load(Path(os.environ["DATA_DIR"]) / "test.npz")
model = tf.saved_model.load(str(newest))
guesses = np.argmax(model.serve(test["pixels"]), axis=1)
print(f"held-out accuracy: {np.mean(guesses == test['labels']):.4f}")
