mkdir -p ffai-secrets/keys
echo "$FFAI_TOKEN" >ffai-secrets/keys/operator-key
export FFAI_BACKUP_PASSPHRASE='a passphrase that is long enough'
before 'ffai restore' 'ffai backup last.backup --data "$DIR"'
