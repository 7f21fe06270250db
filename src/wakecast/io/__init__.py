"""Reading reports and writing files.

Imports run one way: `reading`, `batches`, `files`, `formats`, `interpret`, `layout`.
"""
