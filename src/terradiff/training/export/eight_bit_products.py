"""A graph in which the transformer's matrix products run in 8 bits.

It rounds the stored weights itself, once, as ONNX Runtime opens it. So a model stores them only
once, and needs no sample of its activations.
"""

import onnx
from onnx.compose import add_prefix_graph

_PRODUCT = """
product (float[] x, float[] weight) => (float[] y) {
    # Without VNNI, sums of full 8-bit products can saturate.
    most = Constant <value = float {63}> ()
    size = Abs (weight)
    largest = ReduceMax <axes = [0], keepdims = 0> (size)
    step = Div (largest, most)
    scaled = Div (weight, step)
    rounded = Round (scaled)
    whole_weight = Cast <to = 3> (rounded)
    whole_x, x_step, x_zero = DynamicQuantizeLinear (x)
    sums = MatMulInteger (whole_x, whole_weight, x_zero)
    real_sums = Cast <to = 1> (sums)
    both_steps = Mul (x_step, step)
    y = Mul (real_sums, both_steps)
}
"""


def round_products(graph: onnx.GraphProto) -> None:
    """Replace each product with one of the backbone's weight matrices."""
    stored = {tensor.name for tensor in graph.initializer if ".backbone." in tensor.name}
    matrices = {
        node.output[0]
        for node in graph.node
        if node.op_type == "Transpose" and node.input[0] in stored
    }
    product, nodes = onnx.parser.parse_graph(_PRODUCT), list[onnx.NodeProto]()
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in matrices:
            nodes.append(node)
            continue
        own = add_prefix_graph(product, f"{node.name}/")
        inner = (each.name for each in (*own.input, *own.output))
        outer = dict(zip(inner, (*node.input, *node.output), strict=True))
        for step in own.node:
            step.input[:] = [outer.get(name, name) for name in step.input]
            step.output[:] = [outer.get(name, name) for name in step.output]
        nodes += own.node
    graph.ClearField("node")
    graph.node.extend(nodes)
