endless 'ffai up' 'is ready'
