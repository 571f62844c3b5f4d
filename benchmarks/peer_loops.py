"""Times one peer on one clip, in the peer's own environment: python peer_loops.py NAME CLIP.

Loading is left out and decoding is included. It prints frames, frames with a face, and seconds.
"""

import json
import os
import sys
import time

import av
import cv2
import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
cv2.setNumThreads(1)


def face_mesh():
    import mediapipe

    mesh = mediapipe.solutions.face_mesh.FaceMesh(max_num_faces=1)
    return "rgb24", lambda rgb: mesh.process(rgb).multi_face_landmarks


def fer():
    from fer.fer import FER

    return "bgr24", FER().detect_emotions


def emotiefflib():
    """EmotiEffLib has no detector and downloads its weights, so this has its shape and no more."""
    import mediapipe
    import onnxruntime

    detector = mediapipe.solutions.face_detection.FaceDetection(model_selection=1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    network = onnxruntime.InferenceSession(efficientnet_b0(), options)

    def read(rgb):
        scores, (height, width) = [], rgb.shape[:2]
        for face in detector.process(rgb).detections or ():
            box = face.location_data.relative_bounding_box
            top, left = max(0, int(box.ymin * height)), max(0, int(box.xmin * width))
            crop = rgb[top : top + int(box.height * height), left : left + int(box.width * width)]
            pixels = cv2.resize(crop, (224, 224)).transpose(2, 0, 1)[None] / np.float32(255)
            scores.append(network.run(None, {"x": pixels}))
        return scores

    return "rgb24", read


def efficientnet_b0():
    """The published architecture with random weights and batch norm folded in, as ONNX."""
    from onnx import TensorProto, helper, numpy_helper

    nodes, weights, random = [], [], np.random.default_rng(0)

    def node(kind, *inputs, **settings):
        nodes.append(helper.make_node(kind, inputs, [f"n{len(nodes)}"], **settings))
        return nodes[-1].output[0]

    def conv(x, width, out, kernel=1, stride=1, groups=1, swish=True):
        for shape in ((out, width // groups, kernel, kernel), (out,)):
            values = random.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype(np.float32)
            weights.append(numpy_helper.from_array(values, f"w{len(weights)}"))
        shape = {"strides": [stride] * 2, "pads": [kernel // 2] * 4, "group": groups}
        x = node("Conv", x, weights[-2].name, weights[-1].name, **shape)
        return node("Mul", x, node("Sigmoid", x)) if swish else x

    x, width = conv("x", 3, 32, 3, 2), 32
    stages = [(1, 16, 1, 1, 3), (6, 24, 2, 2, 3), (6, 40, 2, 2, 5), (6, 80, 3, 2, 3)]
    stages += [(6, 112, 3, 1, 5), (6, 192, 4, 2, 5), (6, 320, 1, 1, 3)]
    for growth, out, blocks, stride, kernel in stages:
        for block in range(blocks):
            wide = width * growth
            y = conv(x, width, wide) if growth > 1 else x
            y = conv(y, wide, wide, kernel, 1 if block else stride, groups=wide)
            gate = conv(node("GlobalAveragePool", y), wide, width // 4)
            gate = node("Sigmoid", conv(gate, width // 4, wide, swish=False))
            y = conv(node("Mul", y, gate), wide, out, swish=False)
            x, width = node("Add", x, y) if block else y, out
    x = conv(node("GlobalAveragePool", conv(x, 320, 1280)), 1280, 8, swish=False)
    ports = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in (("x", (1, 3, 224, 224)), (x, (1, 8, 1, 1)))
    ]
    graph = helper.make_graph(nodes, "efficientnet_b0", *ports, weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return model.SerializeToString()


def main(name, clip):
    layout, read = {"face_mesh": face_mesh, "fer": fer, "emotiefflib": emotiefflib}[name]()
    read(np.zeros((360, 640, 3), np.uint8))
    frames, with_face, started = 0, 0, time.perf_counter()
    with av.open(clip) as container:
        container.streams.video[0].thread_count = 1
        for frame in container.decode(video=0):
            with_face += bool(read(frame.to_ndarray(format=layout)))
            frames += 1
    seconds = time.perf_counter() - started
    print(json.dumps({"frames": frames, "with_face": with_face, "seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
