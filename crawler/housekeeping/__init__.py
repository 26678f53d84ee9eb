"""What users do to stored data: undo, rename, forget and copy."""
