package ffai.core

import java.nio.file.Files
import java.util.UUID
import java.util.concurrent.CopyOnWriteArrayList
import kotlin.time.Duration.Companion.seconds
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.Job
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.delay
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withTimeout
import kotlinx.serialization.json.JsonObject
import okhttp3.HttpUrl.Companion.toHttpUrl
import okhttp3.OkHttpClient
import okhttp3.Request
import okhttp3.RequestBody.Companion.toRequestBody

private val http = OkHttpClient()

/** Stands in for the operating system, and notes what it was asked. */
class NotingPhone : Phone {
    val noted = CopyOnWriteArrayList<String>()
    var photo: suspend () -> ByteArray = { throw Declined("the user took no photograph") }
    var picked = emptyList<Picked>()
    override val name = "Test phone"

    override suspend fun photograph() = photo()

    override suspend fun locate() = Place(31.23, 121.47, 15.0).also { noted += "locate" }

    override suspend fun readClipboard() = "copied text".also { noted += "read" }

    override suspend fun writeClipboard(text: String) { noted += "write $text" }

    override suspend fun notify(title: String, body: String) { noted += "notify $title" }

    override fun browse(url: String) { noted += "browse $url" }

    override suspend fun pickFiles() = picked

    override suspend fun openFile(name: String, content: ByteArray) { noted += "open $name: ${content.decodeToString()}" }

    override fun forget() { noted += "forget" }
}

/** A new organisation on the real server that scripts/mobile-test.sh starts, and a phone's network to it. */
class Stage : AutoCloseable {
    private val control = checkNotNull(System.getenv("FFAI_STAGE")) { "these tests need a server: run `make test-mobile`" }
    private val made = objectOrNull(post("$control/phones"))!!
    private var process = Job()

    val url = made.text("url")
    val email = made.text("email")
    val modelUrl = made.text("modelUrl")
    val phone = NotingPhone()
    val folder = Files.createTempDirectory("ffai-phone").toFile()

    /** The same user elsewhere, whose network never fails. */
    val elsewhere = Server(made.text("directUrl").toHttpUrl(), made.text("key"))

    /** Kills the app if it runs, and starts it on the same files. */
    fun launch(): App {
        runBlocking { process.cancelAndJoin() }
        process = Job()
        return App(Store(folder), phone, CoroutineScope(process + Dispatchers.Default))
    }

    fun signedIn(): Client = launch().apply { enter(Account(url, made.text("key"), "user", email, made.text("id"))) }.client.value!!

    /** Cuts the phone's connections, and returns how many have been cut since the last call. */
    fun network(state: String) = post("$control/phones/${made.text("id")}/$state").toInt()

    /** Returns a message that the model answers with these steps. */
    fun script(words: String, vararg steps: String): String {
        val message = "$words #${UUID.randomUUID().toString().take(6)}"
        post("$control/script", """{"when": "$message", "steps": [${steps.joinToString()}]}""")
        return message
    }

    fun release(gate: String) = post("$control/release/$gate")

    fun seen(what: String): List<JsonObject> = objectOrNull(post("$control/seen"))!!.objects(what)

    fun asAdmin(path: String, body: String) = post(made.text("directUrl") + path, body, made.text("adminKey"))

    fun asUser(path: String, body: String) = post(made.text("directUrl") + path, body, made.text("key"))

    override fun close() {
        runBlocking { process.cancelAndJoin() }
        folder.deleteRecursively()
    }

    private fun post(url: String, body: String = "", key: String = ""): String =
        http.newCall(Request.Builder().url(url).header("Authorization", "Bearer $key").post(body.toRequestBody()).build()).execute().use {
            it.body.string().apply { check(it.isSuccessful) { "$url: $this" } }
        }
}

fun staged(test: suspend Stage.() -> Unit) = Stage().use { runBlocking { withTimeout(120.seconds) { it.test() } } }

suspend fun eventually(holds: suspend () -> Boolean) {
    while (!holds()) delay(20)
}
