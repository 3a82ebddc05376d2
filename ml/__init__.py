"""The science: from a file's cells to a calibrated probability."""

import os

# ONNX Runtime reads this when it is imported, and every import of it passes through here.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
