# SPDX-License-Identifier: MIT
"""detect.py SOURCE MODEL OUTPUT: the usual loop, which knows nothing of stagetrace."""

import sys

import cv2
import onnxruntime


def draw(picture, scores):
    heat = cv2.resize(scores[0].max(axis=0), picture.shape[1::-1])
    picture[heat > 0.5] = (0, 0, 255)


source, model, output = sys.argv[1:]
session = onnxruntime.InferenceSession(model)
camera = cv2.VideoCapture(source)
size = int(camera.get(cv2.CAP_PROP_FRAME_WIDTH)), int(camera.get(cv2.CAP_PROP_FRAME_HEIGHT))
writer = cv2.VideoWriter(output, cv2.VideoWriter_fourcc(*"MJPG"), 30, size)

while True:
    ok, picture = camera.read()
    if not ok:
        break
    blob = cv2.dnn.blobFromImage(picture, 1 / 255)
    draw(picture, session.run(None, {session.get_inputs()[0].name: blob})[0])
    writer.write(picture)
writer.release()
