"""pymongo, imported in silence: it imports parts of cryptography that announce their end."""

import warnings

with warnings.catch_warnings(action="ignore"):
    from bson import CodecOptions, DBRef, ObjectId, decode_all, encode
    from pymongo import IndexModel, MongoClient, ReadPreference, ReplaceOne, UpdateMany, UpdateOne, WriteConcern, errors
    from pymongo.database import Database
    from pymongo.read_concern import ReadConcern

__all__ = [
    "CodecOptions",
    "DBRef",
    "Database",
    "IndexModel",
    "MongoClient",
    "ObjectId",
    "ReadConcern",
    "ReadPreference",
    "ReplaceOne",
    "UpdateMany",
    "UpdateOne",
    "WriteConcern",
    "decode_all",
    "encode",
    "errors",
]
