package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/datadir"
	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/store"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	"github.com/ffai/ffai/services/directory"
)

func (n *node) rootKey(ctx context.Context) (directory.RootKey, error) {
	return directory.OpenKeyring(ctx, n.db.As(store.Scope{}), n.masterKey)
}

// auditKey waits for a directory that runs elsewhere.
func (n *node) auditKey(ctx context.Context) (string, error) {
	if n.masterKey != "" {
		root, err := n.rootKey(ctx)
		return root.AuditKey(), err
	}
	keyring := directoryv1.NewKeyringServiceClient(n.conn("trajectory", "directory"))
	for tries := 1; ; tries++ {
		resp, err := keyring.GetAuditKey(ctx, &directoryv1.GetAuditKeyRequest{})
		if err == nil || !fault.Transient(err) && ctx.Err() == nil {
			return resp.GetKey(), err
		}
		if tries == 10 {
			n.log.WarnContext(ctx, "the audit trail waits for the directory, which has its key", "error", err)
		}
		if err := beat.Sleep(ctx, 100*time.Millisecond); err != nil {
			return "", err
		}
	}
}

// RotateKeyCommand is `ffai rotate-key`.
func RotateKeyCommand() *cobra.Command {
	var at installation
	var finish, root bool
	cmd := &cobra.Command{
		Use:   "rotate-key",
		Short: "Replace the master key, while FFAI runs or not",
		Long: `Replace the master key. For "ffai up", one run does it all. For a mesh:

  1. With FFAI_MASTER_KEY and FFAI_NEW_MASTER_KEY set, run this. Both keys now work.
  2. Give the directory the new key as FFAI_MASTER_KEY.
  3. With the new key as FFAI_MASTER_KEY, run this with --finish. Only that key now works.

After a leak, as of a backup with its passphrase, stop FFAI and give --root, on a mesh in step 3.
That also replaces the root key, from which the keys of tokens, secrets and the audit trail come.

A run that was interrupted is safe to repeat.` + installationHelp,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := at.resolve(); err != nil {
				return err
			}
			if info, err := os.Stat(at.path(masterKeyFile)); err == nil && at.data != "" && int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
				return errors.New("run this as the user who owns " + at.path(masterKeyFile) + ", or the server could not read the new key")
			}
			return at.asOwner(cmd.Context(), func(conn *pgx.Conn, masterKey string) error {
				rotate := at.rotate
				if root {
					rotate = at.rotateRoot
				}
				outcome, err := rotate(cmd.Context(), conn, masterKey, finish)
				if err == nil {
					_, err = fmt.Fprintln(cmd.OutOrStdout(), outcome)
				}
				return err
			})
		},
	}
	at.addFlag(cmd)
	cmd.Flags().BoolVar(&finish, "finish", false, "leave the present master key as the only one that works")
	cmd.Flags().BoolVar(&root, "root", false, "after a leak, and with FFAI stopped, replace the root key too")
	return cmd
}

// rotate never leaves a moment in which the key on record fails to open the keyring.
func (at *installation) rotate(ctx context.Context, conn *pgx.Conn, present string, finish bool) (outcome string, err error) {
	root, err := directory.OpenKeyring(ctx, conn, present)
	if err != nil {
		return "", err
	}
	seal := func(event string, keys ...string) error {
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
			if err := root.Seal(ctx, tx, keys...); err != nil {
				return err
			}
			return directory.RecordEverywhere(ctx, tx, &auditv1.Event{Type: event})
		})
	}
	next := directory.NewMasterKey()
	if at.data == "" {
		if next, err = setting("FFAI_NEW_MASTER_KEY"); err != nil {
			return "", err
		}
	}
	switch {
	case finish && at.data == "" && next != "" && next != present:
		return "", errors.New("--finish keeps only FFAI_MASTER_KEY, and FFAI_NEW_MASTER_KEY differs: set FFAI_MASTER_KEY to the new key")
	case finish:
		return "Only the present master key works now.", seal("master_key.rotated", present)
	case len(next) < minKeyLength || next == present:
		return "", fmt.Errorf("set FFAI_NEW_MASTER_KEY to a new secret of at least %d characters", minKeyLength)
	}
	if err := seal("master_key.added", present, next); err != nil || at.data == "" {
		return "Both master keys work now. Give the directory the new one, and then run `ffai rotate-key --finish` with it.", err
	}
	if err := datadir.Replace(at.path(masterKeyFile), next); err != nil {
		return "", err
	}
	return "The new master key is in " + at.path(masterKeyFile) + ". The old one no longer works.", seal("master_key.rotated", next)
}

const afterNewRoot = `
The root key is replaced, and FFAI can start again. What has leaked stays leaked, so:
  - replace every credential in the vault at its issuer, and apply the new one
  - invite those who have a password to choose a new one
  - look in the audit trail for keys, members and invitations that nobody meant`

// rotateRoot replaces the master key first, so that the old one never seals the new root.
func (at *installation) rotateRoot(ctx context.Context, conn *pgx.Conn, masterKey string, finish bool) (outcome string, err error) {
	if at.data == "" && !finish {
		return "", errors.New("on a mesh, replace the master key first, and give --root together with --finish")
	}
	if err := requireStopped(ctx, conn); err != nil {
		return "", err
	}
	if outcome, err = at.rotate(ctx, conn, masterKey, at.data == ""); err != nil {
		return "", err
	}
	// A backup holds the operator's key too. It goes before the root, so that no crash leaves it working after root_key.rotated.
	if at.data == "" {
		outcome += afterNewRoot + "\n  - give the directory a new FFAI_OPERATOR_KEY before you start it"
	} else {
		outcome += "\nThe operator's new token is in " + at.path(operatorKeyFile) + "." + afterNewRoot
		if err := datadir.Replace(at.path(operatorKeyFile), directory.NewAPIKey()); err != nil {
			return "", err
		}
	}
	if masterKey, err = at.masterKey(); err != nil {
		return "", err
	}
	root, err := directory.OpenKeyring(ctx, conn, masterKey)
	if err != nil {
		return "", err
	}
	return outcome, pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		// A directory that starts meanwhile waits here, and one that has started is seen.
		if _, err := tx.Exec(ctx, `LOCK directory.keyring`); err != nil {
			return err
		}
		if err := requireStopped(ctx, tx); err != nil {
			return err
		}
		if err := root.Replace(ctx, tx, masterKey); err != nil {
			return err
		}
		// Browsers subscribed to a key that came from the old root.
		if _, err := tx.Exec(ctx, `DELETE FROM inbox.push_subscriptions WHERE platform = 'web'`); err != nil {
			return err
		}
		return directory.RecordEverywhere(ctx, tx, &auditv1.Event{Type: "root_key.rotated"})
	})
}

func requireStopped(ctx context.Context, db directory.Querier) error {
	rows, _ := db.Query(ctx, `SELECT DISTINCT usename::text FROM pg_stat_activity
		WHERE datname = current_database() AND starts_with(usename, 'ffai_') AND usename <> current_user ORDER BY 1`)
	roles, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if len(roles) > 0 {
		return fmt.Errorf("stop all of FFAI before replacing the root key: Postgres has connections as %s", strings.Join(roles, ", "))
	}
	return err
}
