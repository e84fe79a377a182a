"""Trains policies and exports them as ONNX. Only the modules that learn import torch."""
