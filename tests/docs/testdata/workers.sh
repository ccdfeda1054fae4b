skip 'ffai engines' 'make test-workers does this'
