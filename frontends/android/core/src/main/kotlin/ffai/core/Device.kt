package ffai.core

import ffai.api.tooldispatch.AnswerDeviceCallRequest
import ffai.api.tooldispatch.AttachDeviceRequest
import ffai.api.tooldispatch.DetachDeviceRequest
import ffai.api.tooldispatch.DeviceCall
import ffai.api.tooldispatch.DeviceService
import ffai.api.tooldispatch.PollDeviceRequest
import java.util.Base64
import java.util.UUID
import kotlinx.coroutines.CancellationException
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.Job
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.flow.MutableStateFlow
import kotlinx.coroutines.launch
import kotlinx.coroutines.withContext
import kotlinx.coroutines.withTimeoutOrNull

private const val MAX_OUTPUT_CHARACTERS = 200_000

/** The phone's side of the `client:` track, as docs/devices.md describes it. */
class Device(private val server: Server, store: Store, private val phone: Phone) {
    val id = store.kept("device", UUID.randomUUID().toString()).apply { update { it } }.value
    val consents = Consents(store)
    val online = MutableStateFlow(false)
    internal val busy = MutableStateFlow(false)

    /** Serves calls through any loss of the connection, until it is cancelled, or [Refused] as removed. */
    suspend fun run() {
        // Only this process has the id, so what replaced it is an earlier attachment of its own that arrived late.
        persist(passing = { it.status == 409 }) { attachAndServe() }
    }

    private suspend fun attachAndServe() {
        val declaration = AttachDeviceRequest(id, phone.name.take(100), "mobile", "android", PhoneTool.entries.map { it.capability })
        val connection = persist { server.call(DeviceService.attachDevice, declaration) }.connection
        try {
            poll(connection)
        } finally {
            online.value = false
            busy.value = false
            // Failing this, the server notices within a minute.
            withContext(NonCancellable) {
                withTimeoutOrNull(2_000) { runCatching { server.call(DeviceService.detachDevice, DetachDeviceRequest(id, connection)) } }
            }
        }
    }

    private class Open(val job: Job, val start: CompletableDeferred<Unit>)

    private suspend fun poll(connection: String): Unit = coroutineScope {
        val open = mutableMapOf<String, Open>()
        var cursor = ""
        while (true) {
            val heard = persist(onFailure = { cursor = ""; online.value = false }) { server.call(DeviceService.pollDevice, PollDeviceRequest(id, connection, cursor)) }
            cursor = heard.cursor
            online.value = true
            busy.value = heard.calls.isNotEmpty()
            (open.keys - heard.calls.map { it.id }.toSet()).forEach { open.remove(it)?.job?.cancel() }
            for (call in heard.calls) {
                val known = open.getOrPut(call.id) {
                    val start = CompletableDeferred<Unit>()
                    Open(launch { Serving(connection, call, start).serve() }, start)
                }
                if (call.start) known.start.complete(Unit)
            }
        }
    }

    private inner class Serving(val connection: String, val call: DeviceCall, val start: CompletableDeferred<Unit>) {
        suspend fun serve() {
            try {
                conduct()
            } catch (refusal: Refused) {
                runCatching { say("unknown", "the server did not take its answer: ${refusal.message}") }
            }
        }

        private suspend fun conduct() {
            if (call.start) return say("unknown", "the app restarted while it was running")
            val tool = PhoneTool.entries.find { it.id == call.tool } ?: return say("failed", "this phone does not have that tool")
            val input = objectOrNull(call.input) ?: return say("failed", "the app restarted before it ran")
            var given = Consent.Always
            // A notification is meant for such work, and takes nothing from the phone.
            val question = Question(tool, tool.detail(input), unattended = call.unattended && tool != PhoneTool.Notify)
            if (!consents.covers(question)) {
                say("asking")
                given = consents.ask(question)
            }
            if (given == Consent.Refuse) return say("refused", "the user did not consent")
            say("accepted")
            start.await()
            if (given == Consent.Always && !consents.covers(question)) return say("refused", "the user revoked their consent")
            val outcome = try {
                tool.run(phone, input)
            } catch (failure: Exception) {
                if (failure is CancellationException) throw failure
                return say(if (failure is Declined) "refused" else "failed", failure.message.orEmpty())
            }
            say("succeeded", outcome.output, outcome.image)
        }

        private suspend fun say(status: String, output: String = "", image: ByteArray? = null) {
            val text = if (output.length > MAX_OUTPUT_CHARACTERS) output.take(MAX_OUTPUT_CHARACTERS) + "\n[the rest is cut]" else output
            val answer = AnswerDeviceCallRequest(id, call.id, connection, status, text, image?.let(Base64.getEncoder()::encodeToString).orEmpty())
            persist { server.call(DeviceService.answerDeviceCall, answer) }
        }
    }
}
