endless 'ffai device' fs.read
