package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/ffai/ffai/libs/backup"
	"github.com/ffai/ffai/libs/datadir"
	"github.com/ffai/ffai/libs/localpg"
	"github.com/ffai/ffai/libs/store"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	"github.com/ffai/ffai/services/directory"
)

// RestoreCommand is `ffai restore`.
func RestoreCommand() *cobra.Command {
	k, check := new(keeping), false
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Restore a backup into an empty data directory or database",
		Long:  "Restore a backup into an empty data directory or database. FFAI then starts with all writes paused." + backupHelp,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := k.readPassphrase(); err != nil {
				return err
			}
			archive, err := backup.Open(args[0], k.passphrase)
			if err != nil {
				return err
			}
			if _, err := archive.Schemas(schemas); err != nil {
				return err
			}
			if check {
				fmt.Fprintf(cmd.OutOrStdout(), "%s is whole: %s.\n", args[0], describe(&archive.Manifest))
				return printUnfinished(cmd.OutOrStdout(), archive.Unfinished)
			}
			ctx, stop := interruptible(cmd)
			defer stop()
			if err := k.restore(ctx, archive); err != nil {
				return err
			}
			return k.report(cmd.OutOrStdout(), archive)
		},
	}
	k.addFlags(cmd)
	cmd.Flags().BoolVar(&check, "check", false, "only check the backup, and list the work that was unfinished in it")
	return cmd
}

// restore leaves the folders empty again if it fails.
func (k *keeping) restore(ctx context.Context, archive *backup.Archive) (err error) {
	if err := k.findFolders(slices.Contains(archive.Folders, filesFolder)); err != nil {
		return err
	}
	if slices.Contains(archive.Folders, filesFolder) && k.files == "" && !k.withoutFiles {
		return errors.New("the backup holds a volume of files: name an empty folder with --files, or give --without-files")
	}
	maps.DeleteFunc(k.folders, func(name, _ string) bool { return !slices.Contains(archive.Folders, name) })
	places := slices.Sorted(maps.Values(k.folders))
	if k.data != "" {
		places = slices.Insert(places, 0, k.data)
	}
	for _, dir := range places {
		if err := backup.RequireEmpty(dir); err != nil {
			return err
		}
	}
	load := k.intoMesh
	if k.data != "" {
		load = k.intoDirectory
	}
	if err = load(ctx, archive); err != nil && !errors.Is(err, datadir.ErrInUse) && !errors.Is(err, errOccupied) {
		for _, dir := range places {
			err = errors.Join(err, backup.Empty(dir))
		}
	}
	return err
}

func (k *keeping) intoDirectory(ctx context.Context, archive *backup.Archive) (err error) {
	dir, err := datadir.Open(k.data)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	// `ffai up` refuses an empty key, and so a restore that was cut short.
	if err := dir.Write(masterKeyFile, ""); err != nil {
		return err
	}
	postgres, err := localpg.Start(ctx, localpg.Config{Dir: dir.Path(postgresDir)})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stopping(postgres.Stop)) }()
	masterKey := directory.NewMasterKey()
	if err := k.load(ctx, archive, postgres.OwnerURL(), masterKey); err != nil {
		return err
	}
	if key := archive.Secrets[operatorSecret]; key != "" {
		if err := dir.Write(operatorKeyFile, key); err != nil {
			return err
		}
	}
	return dir.Write(masterKeyFile, masterKey)
}

func (k *keeping) intoMesh(ctx context.Context, archive *backup.Archive) error {
	masterKey, err := k.masterKey()
	if err != nil {
		return err
	}
	return k.load(ctx, archive, k.ownerURL, masterKey)
}

var errOccupied = errors.New("the database is not empty: a backup is restored only into one that FFAI has never run on")

func requireUnused(ctx context.Context, conn *pgx.Conn) error {
	var used bool
	err := conn.QueryRow(ctx, `SELECT to_regclass('directory.organizations') IS NOT NULL`).Scan(&used)
	if used {
		err = conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM directory.organizations)`).Scan(&used)
	}
	if err == nil && used {
		return errOccupied
	}
	return err
}

// load commits the rows together with the pause, so that nothing can start without it.
func (k *keeping) load(ctx context.Context, archive *backup.Archive, ownerURL, masterKey string) error {
	conn, err := pgx.Connect(ctx, ownerURL)
	if err != nil {
		return fmt.Errorf("connect to Postgres: %w", err)
	}
	defer func() { _ = conn.Close(context.WithoutCancel(ctx)) }()
	then, err := archive.Schemas(schemas)
	if err := errors.Join(err, requireUnused(ctx, conn)); err != nil {
		return err
	}
	if err := store.Migrate(ctx, ownerURL, then...); err != nil {
		return err
	}
	if err := archive.Extract(k.folders); err != nil {
		return err
	}
	taken := archive.Time.UTC().Format(time.RFC3339)
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		// A directory that starts meanwhile waits here, and one that has started is seen.
		if _, err := tx.Exec(ctx, `LOCK directory.keyring, directory.organizations`); err != nil {
			return err
		}
		if err := requireUnused(ctx, conn); err != nil {
			return err
		}
		if err := archive.Load(ctx, tx); err != nil {
			return err
		}
		if err := directory.RootKey(archive.Secrets[rootSecret]).Seal(ctx, tx, masterKey); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `INSERT INTO directory.pauses (org_id, kind, name, reason, creator, by_operator)
			VALUES ('00000000-0000-0000-0000-000000000000', 'writes', '', $1, 'operator@localhost', true)
			ON CONFLICT (org_id, kind, name) DO UPDATE SET reason = excluded.reason`, "FFAI was restored from a backup of "+taken+", and this may have run since")
		if err != nil {
			return err
		}
		return directory.RecordEverywhere(ctx, tx, &auditv1.Event{Type: "backup.restored", Subject: taken, Attributes: map[string]string{"paused": "writes"}})
	})
}

func (k *keeping) report(out io.Writer, archive *backup.Archive) error {
	restored := archive.Manifest
	restored.Folders = slices.Sorted(maps.Keys(k.folders))
	fmt.Fprintf(out, "Restored %s.\n", describe(&restored))
	for _, name := range archive.Folders {
		if k.folders[name] == "" {
			fmt.Fprintf(out, "The backup's %s were left out, since no folder was given for them.\n", name)
		}
	}
	if err := printUnfinished(out, archive.Unfinished); err != nil {
		return err
	}
	start := "Run `ffai migrate`, and start the services."
	if k.data != "" {
		start = "Start it with: " + shellWord(os.Args[0]) + " up --data " + shellWord(k.data)
		if files := k.folders[filesFolder]; files != "" && files != k.path(volumeDir) {
			start += " --files " + shellWord(files)
		}
	}
	_, err := fmt.Fprintf(out, "%s\nAll writes are paused until the operator runs: ffai resume writes --everywhere\n", start)
	return err
}
