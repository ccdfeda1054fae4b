package ffai.core

import ffai.api.queryengine.QueryEngineService
import ffai.api.queryengine.SendMessageRequest
import java.io.EOFException
import java.util.UUID
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.flow.mapNotNull
import kotlinx.serialization.Serializable

/** A message that the server has not been seen to store. */
@Serializable
data class Unsent(
    /** Its Idempotency-Key. */
    val key: String,
    /** Its session's id, or the draft's while there is no session. */
    val thread: String,
    val request: SendMessageRequest,
    val refusal: String? = null,
)

@Serializable
data class Mail(
    val unsent: List<Unsent> = emptyList(),
    /** The sessions that the latest drafts became. */
    val sessions: Map<String, String> = emptyMap(),
) {
    val pending get() = unsent.any { it.refusal == null }

    fun sessionOf(thread: String) = if (isDraft(thread)) sessions[thread] else thread

    fun unsentIn(thread: String) = unsent.filter { it.thread == thread || it.thread == sessions[thread] }
}

/** Names a conversation until its first message is stored. */
fun newDraft() = "draft-${UUID.randomUUID()}"

fun isDraft(thread: String) = thread.startsWith("draft-")

/** Sends messages in order and exactly once, through lost connections and restarts. */
class Outbox(private val server: Server, store: Store) {
    private val kept = store.kept("outbox", Mail())
    val mail = kept.flow

    fun add(thread: String, request: SendMessageRequest) = kept.update { mail ->
        val session = mail.sessionOf(thread)
        mail.copy(unsent = mail.unsent + Unsent(UUID.randomUUID().toString(), session ?: thread, request.copy(sessionId = session.orEmpty(), surface = "mobile")))
    }

    /** It goes last, so that it cannot change the request of a message that is on its way. */
    fun retry(message: Unsent) = kept.update { mail ->
        val (again, others) = mail.unsent.partition { it.key == message.key }
        mail.copy(unsent = others + again.map { it.copy(refusal = null) })
    }

    fun discard(message: Unsent) = kept.update { mail -> mail.copy(unsent = mail.unsent.filter { it.key != message.key }) }

    suspend fun run() {
        while (true) {
            val next = mail.mapNotNull { it.unsent.firstOrNull { message -> message.refusal == null } }.first()
            // While the disk is full the message is sent again, which its key makes harmless.
            if (failureOf { deliver(next) } != null) backOff(5)
        }
    }

    private suspend fun deliver(message: Unsent) {
        try {
            val session = persist(passing = { it.status in 502..504 }) { send(message) }
            kept.update { it.delivered(message, session) }
        } catch (refusal: Refused) {
            kept.update { mail -> mail.copy(unsent = mail.unsent.map { if (it.key == message.key) it.copy(refusal = refusal.message) else it }) }
        }
    }

    /** Hangs up at the first event, which does not cancel the turn. */
    private suspend fun send(message: Unsent) = server.open(QueryEngineService.sendMessage, message.request, mapOf("Idempotency-Key" to message.key)) { source ->
        generateSequence { source.readEvents() }.flatten().firstOrNull()?.sessionId ?: throw EOFException()
    }
}

private fun Mail.delivered(message: Unsent, session: String) = Mail(
    unsent.filter { it.key != message.key }.map { if (it.thread == message.thread) it.copy(thread = session, request = it.request.copy(sessionId = session)) else it },
    if (isDraft(message.thread)) (sessions.toList().takeLast(20) + (message.thread to session)).toMap() else sessions,
)
