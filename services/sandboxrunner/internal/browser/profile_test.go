package browser

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAStoredProfileShowsOnlyItsSitesAndOpensOnlyWithItsKey(t *testing.T) {
	folder := profile(t.TempDir())
	open := func(key byte) (*claim, state) {
		held, err := folder.claim(bytes.Repeat([]byte{key}, 32))
		require.NoError(t, err)
		loaded, err := held.load()
		require.NoError(t, err)
		return held, loaded
	}
	held, _ := open(1)
	require.NoError(t, held.save(state{
		Cookies: []*network.CookieParam{{Name: "cookie-name", Value: "cookie-value", Domain: ".shop.example"}},
		Stores:  []store{{Site: "https://mail.example", Items: [][2]string{{"item-name", "item-value"}}}},
	}))

	content, err := os.ReadFile(filepath.Join(string(folder), stateFile))
	require.NoError(t, err)
	file, err := folder.read()
	require.NoError(t, err)
	assert.Equal(t, []string{"mail.example", "shop.example"}, file.Sites)
	for _, secret := range []string{"cookie-name", "cookie-value", "item-name", "item-value"} {
		assert.NotContains(t, string(content)+string(file.Sealed), secret)
	}

	_, loaded := open(2)
	assert.Zero(t, loaded)
	_, loaded = open(1)
	require.Len(t, loaded.Cookies, 1)
	assert.Equal(t, "cookie-value", loaded.Cookies[0].Value)
	assert.Equal(t, [][2]string{{"item-name", "item-value"}}, loaded.Stores[0].Items)
	_, err = folder.claim(nil)
	assert.Error(t, err, "nothing is stored without a key")
}
