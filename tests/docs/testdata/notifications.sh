skip APNS_KEY 'it needs keys from Apple and Google'
