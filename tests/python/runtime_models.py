"""Small models that may hold ONNX Runtime's operators, and ways to look into results."""

import numpy as np
import onnx
from conftest import execute, parse


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def runtime_model(graph, opset=17, ir_version=10, **weights):
    model = parse(graph, opset, ir_version)
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    model.graph.initializer.extend(onnx.numpy_helper.from_array(each, name) for name, each in weights.items())
    return model


def nodes_of(model, op_type):
    return [node for node in model.graph.node if node.op_type == op_type]


def attributes_of(node):
    return {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}


def constants_of(model):
    return {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}


def value_in(model, name, /, **feeds):
    exposed = onnx.ModelProto.FromString(model.SerializeToString())
    if name not in [each.name for each in exposed.graph.output]:
        exposed.graph.output.add(name=name)
    return feeds[name] if name in feeds else execute(exposed, **feeds)[name]
