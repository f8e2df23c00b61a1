"""ONNX models made with no torch, as another framework would."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper


def handmade(
    shape=("B", 7, 19, 19),
    encoding="1",
    names=("logits", "value"),
    planes=(5,),
    squash="Tanh",
    value_axes=(1,),
    kind=TensorProto.FLOAT,
):
    """Its logits are the mover's line plane, and its value comes from their mean."""
    constants = {"planes": planes, "axes": value_axes}
    nodes = [
        helper.make_node("Gather", ["board", "planes"], ["picked"], axis=1),
        helper.make_node("Flatten", ["picked"], [names[0]]),
        helper.make_node("ReduceMean", [names[0], "axes"], ["mean"]),
        helper.make_node("ReduceMean", [names[0], "last"], ["own"]),
        helper.make_node("ReduceMean", ["mean", "last"], ["other"]),
        helper.make_node("Add", ["own", "other"], ["sum"]),
        helper.make_node(squash, ["sum"], [names[1]]),
    ]
    weights = [
        numpy_helper.from_array(np.array(numbers, np.int64), name)
        for name, numbers in (constants | {"last": (1,)}).items()
    ]
    graph = helper.make_graph(
        nodes,
        "handmade",
        [helper.make_tensor_value_info("board", kind, shape)],
        [helper.make_tensor_value_info(name, kind, None) for name in names],
        weights,
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)])
    helper.set_model_props(model, {"hexenv.encoding": encoding} if encoding else {})
    return model.SerializeToString()
