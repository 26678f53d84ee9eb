"""YAML becomes a frozen, validated Site."""
