skip export 'it is for the commands after it'
