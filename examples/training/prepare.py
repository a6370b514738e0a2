"""Write the handwritten digits to a folder, as train.npz and test.npz.

    python prepare.py FOLDER

The data is the copy in scikit-learn of "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak
(UCI Machine Learning Repository, 1998, CC BY 4.0): 1,797 images of 8 by 8 pixels, each pixel from 0 to 16.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

HELD_OUT = 360

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
pixels, labels = load_digits(return_X_y=True)
order = np.random.default_rng(7).permutation(len(labels))
for name, rows in {"test": order[:HELD_OUT], "train": order[HELD_OUT:]}.items():
    np.savez(folder / name, pixels=pixels[rows].astype("float32"), labels=labels[rows])
    print(f"wrote {len(rows)} digits to {name}.npz")
