package ffai.core

import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.flow.MutableStateFlow
import kotlinx.coroutines.flow.StateFlow
import kotlinx.coroutines.sync.Mutex
import kotlinx.coroutines.sync.withLock

enum class Consent { Refuse, Once, Always }

/** It is [unattended] if a task, a schedule or a timer asks, which no remembered consent covers. */
class Question(val tool: PhoneTool, val detail: String, val unattended: Boolean) {
    val mayRemember get() = tool.mayRemember && !unattended
    internal val given = CompletableDeferred<Consent>()

    fun answer(consent: Consent) {
        given.complete(consent)
    }
}

/** What the user lets the agent do on this phone. The server never holds or overrides it. */
class Consents(store: Store) {
    private val kept = store.kept("consents", emptySet<PhoneTool>())
    private val asking = Mutex()
    private val open = MutableStateFlow<Question?>(null)

    val remembered = kept.flow

    /** One at a time. It is withdrawn if its call ends. */
    val question: StateFlow<Question?> get() = open

    fun revoke(tool: PhoneTool) = kept.update { it - tool }

    internal fun covers(question: Question) = !question.unattended && question.tool in kept.value

    internal suspend fun ask(question: Question): Consent = asking.withLock {
        // The answer to the question before may cover this one.
        if (covers(question)) return Consent.Always
        open.value = question
        try {
            val given = question.given.await()
            if (given == Consent.Always && !question.mayRemember) return Consent.Once
            if (given == Consent.Always) kept.update { it + question.tool }
            given
        } finally {
            open.value = null
        }
    }
}
