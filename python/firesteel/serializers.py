"""Serializers, for programs that name one. The engine encodes records its own way regardless."""

import marshal
import pickle
from typing import Any

import cloudpickle


class Serializer:
    """Turns one object into bytes and back."""

    def dumps(self, obj: Any) -> bytes:
        pickled: bytes = cloudpickle.dumps(obj)
        return pickled

    def loads(self, obj: bytes) -> Any:
        return pickle.loads(obj)


class MarshalSerializer(Serializer):
    def dumps(self, obj: Any) -> bytes:
        return marshal.dumps(obj)

    def loads(self, obj: bytes) -> Any:
        return marshal.loads(obj)


class BatchedSerializer(Serializer):
    def __init__(self, serializer: Serializer, batchSize: int = -1) -> None:
        self.serializer, self.batchSize = serializer, batchSize


CloudPickleSerializer = CPickleSerializer = PickleSerializer = Serializer
AutoBatchedSerializer = BatchedSerializer
