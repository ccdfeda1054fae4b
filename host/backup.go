package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/ffai/ffai/libs/backup"
	"github.com/ffai/ffai/libs/datadir"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	"github.com/ffai/ffai/services/directory"
	"github.com/ffai/ffai/services/sandboxrunner"
)

const (
	passphraseVariable = "FFAI_BACKUP_PASSPHRASE" //nolint:gosec // A name.
	minPassphrase      = 16
)

// What a backup calls its folders and secrets.
const (
	checkpointsFolder = "checkpoints"
	filesFolder       = "files"
	workspacesFolder  = "workspaces"
	rootSecret        = "root"
	operatorSecret    = "operator"
)

const backupHelp = installationHelp + `

Environment:
  ` + passphraseVariable + `   encrypts the backup; 16 characters or more
  FFAI_MASTER_KEY          for a mesh
  FFAI_CHECKPOINT_DIR      for a mesh: the audit checkpoints
  FFAI_SANDBOX_WORKSPACES  for a mesh: the sandbox's workspaces, with the Git repositories`

// keeping is what `ffai backup` and `ffai restore` have in common.
type keeping struct {
	installation
	files        string
	withoutFiles bool
	passphrase   string
	// folders is where each of a backup's folders is.
	folders map[string]string
}

func (k *keeping) addFlags(cmd *cobra.Command) {
	k.addFlag(cmd)
	cmd.Flags().StringVar(&k.files, "files", os.Getenv("FFAI_FILES"), "the volume for files, as the server is given it (default: the data directory's own)")
	cmd.Flags().BoolVar(&k.withoutFiles, "without-files", false, "leave the volume for files out")
}

func (k *keeping) readPassphrase() (err error) {
	if k.passphrase, err = setting(passphraseVariable); err == nil && len(k.passphrase) < minPassphrase {
		err = fmt.Errorf("set %s to the backup's passphrase, of at least %d characters", passphraseVariable, minPassphrase)
	}
	return err
}

// findFolders takes a data directory's own volume, as `ffai up` does, if it is in use or wanted.
func (k *keeping) findFolders(volumeWanted bool) error {
	if err := k.resolve(); err != nil {
		return err
	}
	if k.files == "" && k.data != "" && (volumeWanted || exists(k.path(volumeDir)) && !exists(k.path(elsewhereFile))) {
		k.files = k.path(volumeDir)
	}
	sandbox, err := sandboxrunner.SettingsFromEnvironment(k.data)
	k.folders = map[string]string{checkpointsFolder: k.path(checkpointsDir), filesFolder: k.files, workspacesFolder: sandbox.Workspaces}
	if k.data == "" {
		// The default is in a home folder, which here is the operator's and not the mesh's.
		k.folders[workspacesFolder] = os.Getenv("FFAI_SANDBOX_WORKSPACES")
		if k.folders[checkpointsFolder] = os.Getenv("FFAI_CHECKPOINT_DIR"); k.folders[checkpointsFolder] == "" {
			return errors.New("set FFAI_CHECKPOINT_DIR to the mesh's directory of audit checkpoints")
		}
	}
	maps.DeleteFunc(k.folders, func(name, dir string) bool { return dir == "" || name == filesFolder && k.withoutFiles })
	return err
}

func interruptible(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
}

// BackupCommand is `ffai backup`.
func BackupCommand(version string) *cobra.Command {
	k := new(keeping)
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the database, its keys and the files to one encrypted file",
		Long:  "Write the database, its keys and the files to one encrypted file, while FFAI runs or not." + backupHelp,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := errors.Join(k.readPassphrase(), k.findFolders(false)); err != nil {
				return err
			}
			ctx, stop := interruptible(cmd)
			defer stop()
			manifest := backup.Manifest{Release: version}
			err := writeWhole(args[0], func(file io.Writer) error {
				return k.asOwner(ctx, func(conn *pgx.Conn, masterKey string) error { return k.backUp(ctx, conn, masterKey, &manifest, file) })
			})
			if err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s: %s.\n", args[0], describe(&manifest))
			}
			return err
		},
	}
	k.addFlags(cmd)
	return cmd
}

// writeWhole overwrites nothing, and gives the file its name only once it is complete.
func writeWhole(path string, write func(io.Writer) error) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s already exists: give another name", path)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("write in the folder %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(write(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return datadir.Rename(draft.Name(), path)
}

func (k *keeping) backUp(ctx context.Context, conn *pgx.Conn, masterKey string, manifest *backup.Manifest, file io.Writer) error {
	root, err := directory.OpenKeyring(ctx, conn, masterKey)
	if err != nil {
		return err
	}
	operatorKey, err := k.key(operatorKeyFile, "FFAI_OPERATOR_KEY")
	if err != nil {
		return err
	}
	manifest.Secrets = map[string]string{rootSecret: string(root), operatorSecret: operatorKey}
	if manifest.Folders, err = k.foldersToCopy(ctx, conn); err != nil {
		return err
	}
	// Before the snapshot, which then holds every record that they name.
	checkpoints, err := k.readCheckpoints()
	if err != nil {
		return err
	}
	archive, err := backup.NewWriter(file, k.passphrase)
	if err != nil {
		return err
	}
	err = pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) (err error) {
		if err := manifest.Describe(ctx, tx); err != nil {
			return err
		}
		if manifest.Unfinished, err = unfinishedWork(ctx, tx, manifest.Tables); err != nil {
			return err
		}
		if err := archive.Begin(*manifest); err != nil {
			return err
		}
		return archive.AddRows(ctx, tx, manifest.Tables)
	})
	for _, name := range manifest.Folders {
		switch {
		case err != nil:
		case name == checkpointsFolder:
			err = archive.AddFiles(name, checkpoints)
		default:
			err = archive.AddFolder(ctx, name, os.DirFS(k.folders[name]))
		}
	}
	if err := errors.Join(err, archive.Close()); err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		return directory.RecordEverywhere(ctx, tx, &auditv1.Event{Type: "backup.created"})
	})
}

func (k *keeping) foldersToCopy(ctx context.Context, conn *pgx.Conn) ([]string, error) {
	var bound bool
	if err := conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM storage.bindings WHERE kind = 'volume')`).Scan(&bound); err != nil {
		return nil, err
	}
	if bound && k.files == "" && !k.withoutFiles {
		return nil, errors.New("users keep files on a volume: name it with --files, or give --without-files")
	}
	var pushed bool
	if err := conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM orchestrator.workspace_refs)`).Scan(&pushed); err != nil {
		return nil, err
	}
	if _, err := os.Stat(k.folders[workspacesFolder]); pushed && err != nil {
		return nil, errors.New("there are Git repositories: set FFAI_SANDBOX_WORKSPACES to the folder that the sandbox runner keeps them in")
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(k.folders)), func(name string) bool {
		_, err := os.Stat(k.folders[name])
		// Only the first use of the sandbox makes that one.
		return name == workspacesFolder && errors.Is(err, os.ErrNotExist)
	}), nil
}

func (k *keeping) readCheckpoints() (map[string][]byte, error) {
	dir, checkpoints := k.folders[checkpointsFolder], map[string][]byte{}
	entries, err := os.ReadDir(dir)
	if k.data != "" && errors.Is(err, os.ErrNotExist) {
		return checkpoints, nil
	}
	for _, entry := range entries {
		if err == nil && filepath.Ext(entry.Name()) == ".json" {
			checkpoints[entry.Name()], err = os.ReadFile(filepath.Join(dir, entry.Name()))
		}
	}
	return checkpoints, err
}
