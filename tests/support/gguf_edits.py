"""Changes GGUF files with the `gguf` package, to plant defects in them."""

from dataclasses import dataclass

import gguf
import numpy as np

from tests.support.synthetic_gguf import write_all

ARRAY = gguf.GGUFValueType.ARRAY


@dataclass
class Contents:
    keys: dict  # name: [value, type, item type or None]
    tensors: dict  # name: [data, type]; quantized data is bytes, [rows, bytes a row]

    def set(self, key, value):
        """Gives a key that exists another value of its type."""
        self.keys[key][0] = value

    def put(self, key, value, kind, item_kind=None):
        self.keys[key] = [
            value,
            gguf.GGUFValueType[kind],
            item_kind and gguf.GGUFValueType[item_kind],
        ]

    def get(self, key):
        return self.keys[key][0]

    def data(self, name):
        return self.tensors[name][0]


def read_contents(path):
    reader = gguf.GGUFReader(path)
    keys = {
        name: [
            field.contents(),
            field.types[0],
            field.types[-1] if field.types[0] == ARRAY else None,
        ]
        for name, field in reader.fields.items()
        if not name.startswith("GGUF.")
    }
    tensors = {
        tensor.name: [np.array(tensor.data), tensor.tensor_type] for tensor in reader.tensors
    }
    return Contents(keys, tensors)


def write_contents(path, contents):
    writer = gguf.GGUFWriter(path, "")
    writer.kv_data[0].clear()
    for name, (value, kind, item_kind) in contents.keys.items():
        writer.add_key_value(name, value, kind, item_kind)
    if "general.alignment" in contents.keys:
        writer.data_alignment = contents.get("general.alignment")
    for name, (data, kind) in contents.tensors.items():
        writer.add_tensor(name, np.ascontiguousarray(data), raw_dtype=kind)
    write_all(writer)
    return path
