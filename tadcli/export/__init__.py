"""Writing a model in a form that transformers or ONNX Runtime runs without tadcli."""

FORMATS = ("transformers", "onnx")
