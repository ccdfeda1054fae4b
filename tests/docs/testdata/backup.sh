NEW_DIR=$(dirname "$DIR")/$(basename "$DIR")-restored NEW_VOLUME=$HOME/volume
mkdir "$NEW_VOLUME"
echo 'a passphrase that is long enough' >passphrase
after 'export FFAI_BACKUP_PASSPHRASE_FILE' 'FFAI_BACKUP_PASSPHRASE_FILE=passphrase'
endless 'ffai up' 'is ready'
before --root 'DIR=$NEW_DIR'
after --root 'rm -r "$NEW_DIR"'
for mesh in FFAI_DATABASE_ FFAI_SANDBOX_WORKSPACES 'ffai migrate' FFAI_MASTER_KEY=; do skip "$mesh" 'tests/keep does this on a mesh'; done
