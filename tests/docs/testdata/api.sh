prints curl '"subtype":"success"'
