skip 'engines install' 'make test-phone does this'
skip 'ffai phone' 'make test-phone does this'
