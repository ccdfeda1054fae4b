package profiles

import (
	"io"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// enter returns what a line's run starts with, and a function that ends the run with a word added.
func enter(t *testing.T, shelf Shelf, line string) (string, func(string)) {
	home, err := shelf.Enter("coder_pi", line)
	require.NoError(t, err)
	t.Cleanup(func() { _ = home.File.Close() })
	before, _ := io.ReadAll(home.File)
	return string(before), func(word string) {
		next, err := shelf.New(line)
		require.NoError(t, err)
		defer next.Close()
		_, err = next.WriteString(string(before) + word)
		require.NoError(t, err)
		require.NoError(t, home.Save(next.Name()))
	}
}

func startsWith(t *testing.T, shelf Shelf, line string) string {
	content, _ := enter(t, shelf, line)
	return content
}

func TestTwoRunsAtOnceCanBothBeResumedAndAreForgottenTogether(t *testing.T) {
	shelf := In(t.TempDir()).Of("org", "user")
	_, endA := enter(t, shelf, "a")
	endA("A")
	_, endB := enter(t, shelf, "b")
	_, endC := enter(t, shelf, "c")
	endB("B")
	endC("C")
	assert.Equal(t, []string{"AB", "AC", "AB"}, []string{startsWith(t, shelf, "b"), startsWith(t, shelf, "c"), startsWith(t, shelf, "d")})

	_, endE := enter(t, shelf, "e")
	require.NoError(t, shelf.Forget("a"))
	endE("E")
	assert.Equal(t, []string{"lock"}, shelf.Names())
}

func TestAProfileInUseStaysErasableAndAnUnusedOneExpires(t *testing.T) {
	store := In(t.TempDir())
	shelf := store.Of("org", "user")
	age := func() {
		for _, name := range shelf.Names() {
			require.NoError(t, os.Chtimes(shelf.path(name), time.Time{}, time.Now().Add(-2*retention)))
		}
	}
	_, end := enter(t, shelf, "old")
	end("A")
	age()
	startsWith(t, shelf, "new")
	require.NoError(t, store.Expire())
	assert.Contains(t, shelf.Names(), "old.in-coder_pi")
	age()
	require.NoError(t, store.Expire())
	assert.Empty(t, shelf.Names())
}

func TestALeadersHomeLastsOnlyIfKeptAndWithinItsRoom(t *testing.T) {
	store := In(t.TempDir())
	shelf := store.Of("org", "user")
	borrow := func(conversation string, size int64) *Loan {
		loan, err := shelf.Borrow(conversation)
		require.NoError(t, err)
		t.Cleanup(loan.Close)
		require.NoError(t, loan.Next.Truncate(size))
		return loan
	}
	for i, conversation := range []string{"a", "b", "c"} {
		loan := borrow(conversation, cacheRoom/2)
		assert.Nil(t, loan.File)
		require.NoError(t, os.Chtimes(loan.Next.Name(), time.Time{}, time.Now().Add(time.Duration(i-3)*time.Hour)))
		require.NoError(t, loan.Keep())
	}
	huge := borrow("d", cacheRoom+1)
	require.NoError(t, huge.Keep())
	huge.Close()
	assert.Equal(t, []string{"b.leader", "c.leader", "lock"}, shelf.Names())

	failed := borrow("b", 1)
	assert.NotNil(t, failed.File)
	failed.Close()
	erased := borrow("e", 1)
	require.NoError(t, shelf.Forget("e"))
	require.Error(t, erased.Keep())
	assert.Equal(t, []string{"c.leader", "lock"}, shelf.Names())

	require.NoError(t, os.Chtimes(shelf.path("c.leader"), time.Time{}, time.Now().Add(-cacheRetention)))
	require.NoError(t, store.Expire())
	assert.Equal(t, []string{"lock"}, shelf.Names())
}
