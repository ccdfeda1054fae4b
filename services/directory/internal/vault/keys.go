package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/identity"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
)

// ErrMasterKey means that an organisation's data key was wrapped by another master key.
var ErrMasterKey = errors.New("the master key (FFAI_MASTER_KEY) is not the one that this database was made with")

const dataKeyBytes = 32

// Keys wraps and unwraps organisations' data keys.
type Keys struct {
	wrapper cipher.AEAD
}

// NewKeys derives the wrapping key.
func NewKeys(masterKey string) *Keys {
	return &Keys{wrapper: newAEAD(identity.DeriveKey(masterKey, "vault"))}
}

// NewDataKey returns a random key, wrapped for one organisation.
func (k *Keys) NewDataKey(orgID string) []byte { return k.wrapNew(orgID, nil) }

func (k *Keys) wrapNew(orgID string, earlier []byte) []byte {
	key := make([]byte, dataKeyBytes)
	_, _ = rand.Read(key) // It never fails.
	return k.wrapper.Seal(nil, nil, slices.Concat(key, earlier), []byte(orgID))
}

// Renew gives an organisation a new data key, wrapped by next. The earlier ones stay to open
// what they sealed, which cannot be sealed again without its destination.
func (k *Keys) Renew(orgID string, wrapped []byte, next *Keys) ([]byte, error) {
	earlier, err := k.wrapper.Open(nil, nil, wrapped, []byte(orgID))
	if err != nil {
		return nil, ErrMasterKey
	}
	return next.wrapNew(orgID, earlier), nil
}

// Unwrap returns the box that an organisation's data key opens.
func (k *Keys) Unwrap(orgID string, wrapped []byte) (Box, error) {
	keys, err := k.wrapper.Open(nil, nil, wrapped, []byte(orgID))
	if err != nil {
		return Box{}, ErrMasterKey
	}
	return Box{orgID: orgID, keys: keys}, nil
}

// Box encrypts one organisation's secrets.
type Box struct {
	orgID string
	// keys are its data keys end to end, newest first.
	keys []byte
}

// seal encrypts a source so that it opens only with the same facts. Commands
// and variable names are sealed too, so write access to Postgres cannot add one.
func (b Box) seal(source *configv1.SecretSource, facts []string) ([]byte, error) {
	plain, err := proto.Marshal(source)
	return newAEAD(b.keys[:dataKeyBytes]).Seal(nil, nil, plain, b.associated(facts)), err
}

func (b Box) open(sealed []byte, facts []string) (*configv1.SecretSource, error) {
	for key := range slices.Chunk(b.keys, dataKeyBytes) {
		if plain, err := newAEAD(key).Open(nil, nil, sealed, b.associated(facts)); err == nil {
			source := new(configv1.SecretSource)
			return source, proto.Unmarshal(plain, source)
		}
	}
	return nil, errors.New("no data key opens the secret")
}

func (b Box) associated(facts []string) []byte {
	data := []byte(b.orgID)
	for _, fact := range facts {
		data = append(binary.AppendUvarint(data, uint64(len(fact))), fact...)
	}
	return data
}

// newAEAD takes a 32-byte key, for which neither constructor can fail.
func newAEAD(key []byte) cipher.AEAD {
	block, err := aes.NewCipher(key)
	if err != nil {
		panic(err)
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		panic(err)
	}
	return aead
}

var rootLabel = []byte("root key")

// SealRoot encrypts the installation's root key.
func (k *Keys) SealRoot(root string) []byte {
	return k.wrapper.Seal(nil, nil, []byte(root), rootLabel)
}

// OpenRoot returns the root key from whichever of the keyring's rows it can open.
func (k *Keys) OpenRoot(keyring [][]byte) (string, error) {
	for _, sealed := range keyring {
		if root, err := k.wrapper.Open(nil, nil, sealed, rootLabel); err == nil {
			return string(root), nil
		}
	}
	return "", ErrMasterKey
}
