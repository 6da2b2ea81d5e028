"""What runs the network: ONNX Runtime on a processor, or torch on a GPU."""
