skip db.example.com 'tests/contract does this on a mesh'
