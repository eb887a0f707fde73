"""Encoders, the topic VAE, the classifier and the model folder."""

import os

# ONNX Runtime and the Hub's client report usage by default, and read these when first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
