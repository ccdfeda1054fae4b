package ffai.core

import ffai.api.directory.SignOnService
import ffai.api.directory.SignOutRequest
import kotlinx.coroutines.CancellationException
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Job
import kotlinx.coroutines.SupervisorJob
import kotlinx.coroutines.cancel
import kotlinx.coroutines.flow.MutableStateFlow
import kotlinx.coroutines.launch
import kotlinx.coroutines.plus
import okhttp3.HttpUrl.Companion.toHttpUrl

sealed interface Entering {
    data class Idle(val failure: Exception? = null) : Entering

    data object Starting : Entering

    data class Waiting(val code: String, val page: String) : Entering
}

/** Everything that outlives a screen. There is one in a process. */
class App(private val store: Store, val phone: Phone, private val scope: CoroutineScope) {
    private val account = store.kept<Account?>("account", null)
    private var signingIn: Job? = null

    /** The platform sets these two. */
    val visible = MutableStateFlow(false)
    val pushToken = MutableStateFlow("")

    val navigation = Navigation()
    val entering = MutableStateFlow<Entering>(Entering.Idle())
    val client = MutableStateFlow(account.value?.takeIf { it.key.isNotEmpty() }?.let(::connect))
    val lastServer get() = account.value?.server.orEmpty().removeSuffix("/")

    fun beginSignIn(address: String) {
        cancelSignIn()
        entering.value = Entering.Starting
        signingIn = scope.launch {
            entering.value = Entering.Idle(failureOf {
                enter(signIn(address, phone.name) { code, page ->
                    entering.value = Entering.Waiting(code, page)
                    phone.browse(page)
                })
            })
        }
    }

    fun cancelSignIn() {
        signingIn?.cancel()
        entering.value = Entering.Idle()
    }

    /** Unsent messages and consents survive an expired session, but only for the same person. */
    fun enter(next: Account) {
        // Two clients would both send the outbox, and take the device from each other.
        client.value?.scope?.cancel()
        if (account.value?.copy(key = "") != next.copy(key = "")) {
            store.clear()
            navigation.show(Page.Chats)
        }
        account.update { next }
        client.value = connect(next)
    }

    /** The key is forgotten even if the server is away. */
    fun signOut(): Job? {
        val leaving = client.value ?: return null
        leave(leaving.account)
        store.clear()
        account.update { Account(leaving.account.server, "", "", "", "") }
        return scope.launch {
            leaving.stopped()
            failureOf { leaving.server.call(SignOnService.signOut, SignOutRequest()) }
        }
    }

    private fun connect(to: Account): Client = Client(to, Server(to.server.toHttpUrl(), to.key) { leave(to) }, store, this, scope + SupervisorJob(scope.coroutineContext[Job]))

    @Synchronized
    private fun leave(ended: Account) {
        if (account.value != ended) return
        client.value?.scope?.cancel()
        account.update { ended.copy(key = "") }
        client.value = null
        phone.forget()
    }
}

/** Runs work, and returns what it threw. Cancellation passes through. */
suspend fun failureOf(work: suspend () -> Unit): Exception? = try {
    work()
    null
} catch (failure: Exception) {
    if (failure is CancellationException) throw failure
    failure
}
