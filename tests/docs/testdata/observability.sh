skip /var/log 'it writes to system folders'
