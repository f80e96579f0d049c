"""Files of format 1 open, and predict what they did. They must never be written again.

They were saved with numpy 1.26, pandas 2.2, scipy 1.12 and scikit-learn 1.6.
"""

from pathlib import Path

import numpy as np
import pytest

import rankabstain as ra
from tests.storage import models

KEPT = Path(__file__).parent / "format_1"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", models.NAMES)
def test_a_kept_file_predicts_what_it_did(name):
    found = models.predictions(name, ra.load(KEPT / f"{name}.model"))
    models.assert_same(found, np.load(KEPT / f"{name}.npz"), 1e-10)
