# SPDX-License-Identifier: MIT
"""A small ONNX model, written field by field as onnx.proto defines them."""

import struct


def varint(number):
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def message(*fields):
    """Of pairs of a field's number and its value."""
    data = b""
    for number, value in fields:
        if isinstance(value, int):
            data += varint(number << 3) + varint(value)
        else:
            value = value.encode() if isinstance(value, str) else value
            data += varint(number << 3 | 2) + varint(len(value)) + value
    return data


def picture(name, *sizes):
    shape = message(*((1, message((2 if isinstance(size, str) else 1, size))) for size in sizes))
    return message((1, name), (2, message((1, message((1, 1), (2, shape))))))


def write(path, layers=1, channels=3, sides=("h", "w")):
    """Convolutions that take "x", of 1 x 3 x any x any floats, to "y"."""
    fields = [(2, "convolutions"), (11, picture("x", 1, 3, *sides))]
    fields.append((12, picture("y", 1, channels, "p", "q")))
    names = ["x", *(f"t{layer}" for layer in range(1, layers)), "y"]
    for layer in range(layers):
        sizes = (channels, channels if layer else 3, 3, 3)
        count = sizes[0] * sizes[1] * 9
        values = struct.pack("<f", 1 / count) * count
        weights = message(*((1, size) for size in sizes), (2, 1), (8, f"w{layer}"), (9, values))
        node = message((1, names[layer]), (1, f"w{layer}"), (2, names[layer + 1]), (4, "Conv"))
        fields += [(5, weights), (1, node)]
    with open(path, "wb") as file:
        file.write(message((1, 7), (8, message((2, 13))), (7, message(*fields))))
