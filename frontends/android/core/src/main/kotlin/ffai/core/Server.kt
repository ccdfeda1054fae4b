package ffai.core

import ffai.api.chat.Attachment
import java.io.IOException
import java.util.Locale
import java.util.concurrent.TimeUnit
import kotlin.random.Random
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.async
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.delay
import kotlinx.serialization.KSerializer
import kotlinx.serialization.Serializable
import kotlinx.serialization.SerializationException
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.jsonObject
import okhttp3.Call
import okhttp3.HttpUrl
import okhttp3.MediaType.Companion.toMediaType
import okhttp3.OkHttpClient
import okhttp3.Request
import okhttp3.RequestBody.Companion.toRequestBody
import okio.BufferedSource

/** A REST method. Its path has the names of the request's fields in braces. */
class Route<In, Out>(val verb: String, val path: String, val request: KSerializer<In>, val response: KSerializer<Out>)

/** The server's refusal, in its own words. */
class Refused(val status: Int, message: String) : Exception(message) {
    val passing get() = status >= 500 || status == 408 || status == 429
}

// A stream is written to every 10 seconds and a poll ends after 20, so a longer silence is a dead connection.
private val http = OkHttpClient.Builder().readTimeout(30, TimeUnit.SECONDS).followRedirects(false).build()

// The server may take two minutes to extract a document's text.
private val uploading = http.newBuilder().readTimeout(150, TimeUnit.SECONDS).build()

@Serializable
private class Stored(val attachment: Attachment)

/** Calls throw [Refused], or an IOException if FFAI did not answer. */
class Server(val url: HttpUrl, private val key: String = "", private val onSignedOut: () -> Unit = {}) {
    suspend fun <In, Out> call(route: Route<In, Out>, input: In): Out = open(route, input) { json.decodeFromString(route.response, it.readUtf8()) }

    /** Reads an answer as it arrives. Cancelling hangs up. */
    suspend fun <In, T> open(route: Route<In, *>, input: In, headers: Map<String, String> = emptyMap(), read: suspend (BufferedSource) -> T): T =
        hear(http.newCall(request(route, input, headers)), read)

    suspend fun upload(name: String, content: ByteArray): Attachment {
        val request = signed(url.newBuilder().addPathSegments("api/attachments/content").addQueryParameter("name", name))
        return hear(uploading.newCall(request.put(content.toRequestBody()).build())) { json.decodeFromString(Stored.serializer(), it.readUtf8()).attachment }
    }

    suspend fun download(file: Attachment): ByteArray =
        hear(http.newCall(signed(url.newBuilder().addPathSegments("api/attachments").addPathSegment(file.id).addPathSegment("content")).build())) { it.readByteArray() }

    private fun signed(target: HttpUrl.Builder) = Request.Builder().url(target.build())
        .header("Accept-Language", Locale.getDefault().toLanguageTag())
        .apply { if (key.isNotEmpty()) header("Authorization", "Bearer $key") }

    private suspend fun <T> hear(call: Call, read: suspend (BufferedSource) -> T): T = coroutineScope {
        val answer = async(Dispatchers.IO) {
            // As a value, the failure that hanging up causes cannot take the place of the cancellation.
            runCatching {
                call.execute().use { response ->
                    if (!response.isSuccessful) throw failure(response.code, response.body.string())
                    read(response.body.source())
                }
            }
        }
        try {
            answer.await().getOrThrow()
        } catch (cause: SerializationException) {
            throw IOException("the answer is not FFAI's", cause)
        } finally {
            if (!answer.isCompleted) call.cancel()
        }
    }

    /** What a proxy or a captive portal says is no refusal: the server may yet take the request. */
    private fun failure(status: Int, body: String): Exception {
        val message = objectOrNull(body)?.text("message").orEmpty()
        if (message.isEmpty() && status != 413) return IOException("HTTP $status")
        if (status == 401) onSignedOut()
        return Refused(status, message.ifEmpty { "HTTP $status" })
    }

    private fun <In> request(route: Route<In, *>, input: In, headers: Map<String, String>): Request {
        val fields = json.encodeToJsonElement(route.request, input).jsonObject.toMutableMap()
        val target = url.newBuilder()
        for (part in route.path.split('/').drop(1)) {
            target.addPathSegment(if (part.startsWith('{')) fields.remove(part.trim('{', '}')).plain else part)
        }
        val hasBody = route.verb != "GET" && route.verb != "DELETE"
        if (!hasBody) {
            for ((name, value) in fields) (value as? JsonArray ?: listOf(value)).forEach { target.addQueryParameter(name, it.plain) }
        }
        val body = if (hasBody) JsonObject(fields).toString().toRequestBody("application/json".toMediaType()) else null
        val request = signed(target).method(route.verb, body)
        headers.forEach { (name, value) -> request.header(name, value) }
        return request.build()
    }
}

/** Waits before another try, with jitter so that phones do not return together. */
internal suspend fun backOff(failures: Int) {
    val most = 200L shl minOf(failures, 5)
    delay(Random.nextLong(most / 2, most))
}

/** Repeats a request until it succeeds or is refused for good. */
internal suspend fun <T> persist(passing: (Refused) -> Boolean = Refused::passing, onFailure: () -> Unit = {}, request: suspend () -> T): T {
    var failures = 0
    while (true) {
        try {
            return request()
        } catch (refusal: Refused) {
            if (!passing(refusal)) throw refusal
        } catch (_: IOException) {
        }
        onFailure()
        backOff(failures++)
    }
}
