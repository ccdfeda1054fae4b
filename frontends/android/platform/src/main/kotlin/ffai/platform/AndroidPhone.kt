package ffai.platform

import android.Manifest.permission
import android.app.NotificationManager
import android.content.ClipData
import android.content.ClipboardManager
import android.content.Context
import android.content.Intent
import android.graphics.ImageDecoder
import android.location.Location
import android.location.LocationManager
import android.net.Uri
import android.os.Build
import android.os.CancellationSignal
import android.provider.MediaStore
import android.provider.Settings
import ffai.core.Declined
import ffai.core.Phone
import ffai.core.Picked
import ffai.core.Place
import kotlin.coroutines.resume
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.suspendCancellableCoroutine
import kotlinx.coroutines.withContext
import okhttp3.HttpUrl.Companion.toHttpUrlOrNull

class AndroidPhone(private val context: Context) : Phone {
    private val clipboard get() = context.service<ClipboardManager>()

    override val name: String = Build.MODEL

    override suspend fun photograph(): ByteArray {
        val photo = LentFile.next(context, "photo.jpg")
        val capture = Intent(MediaStore.ACTION_IMAGE_CAPTURE).putExtra(MediaStore.EXTRA_OUTPUT, photo)
        capture.clipData = ClipData.newRawUri("", photo)
        capture.addFlags(Intent.FLAG_GRANT_READ_URI_PERMISSION or Intent.FLAG_GRANT_WRITE_URI_PERMISSION)
        try {
            AskActivity.resultOf(context, capture) ?: throw Declined("the user took no photograph")
            return shrunk(ImageDecoder.createSource(LentFile.file(context, photo)))
        } finally {
            LentFile.file(context, photo).delete()
        }
    }

    override suspend fun pickFiles(): List<Picked> {
        context.contentResolver.releasePicked()
        val choose = Intent(Intent.ACTION_OPEN_DOCUMENT).addCategory(Intent.CATEGORY_OPENABLE).setType("*/*").putExtra(Intent.EXTRA_ALLOW_MULTIPLE, true)
        val chosen = AskActivity.resultOf(context, choose) ?: return emptyList()
        return withContext(Dispatchers.IO) { chosen.map(context.contentResolver::picked) }
    }

    override suspend fun openFile(name: String, content: ByteArray) {
        val uri = withContext(Dispatchers.IO) { LentFile.next(context, name).also { LentFile.file(context, it).writeBytes(content) } }
        val type = context.contentResolver.getType(uri)
        val view = Intent(Intent.ACTION_VIEW).setDataAndType(uri, type).addFlags(Intent.FLAG_GRANT_READ_URI_PERMISSION)
        val share = Intent(Intent.ACTION_SEND).setType(type).putExtra(Intent.EXTRA_STREAM, uri).addFlags(Intent.FLAG_GRANT_READ_URI_PERMISSION)
        if (!start(view)) start(Intent.createChooser(share, name))
    }

    override fun forget() {
        context.service<NotificationManager>().cancelAll()
        context.contentResolver.releasePicked()
        LentFile.clear(context)
    }

    override suspend fun locate(): Place {
        if (!AskActivity.permit(context, permission.ACCESS_COARSE_LOCATION, permission.ACCESS_FINE_LOCATION)) throw Declined("the app may not use the location")
        val location = suspendCancellableCoroutine<Location?> { waiting ->
            val signal = CancellationSignal()
            waiting.invokeOnCancellation { signal.cancel() }
            context.service<LocationManager>().getCurrentLocation(LocationManager.FUSED_PROVIDER, signal, Runnable::run) { waiting.resume(it) }
        } ?: error("the phone could not find its location")
        return Place(location.latitude, location.longitude, location.accuracy.toDouble())
    }

    override suspend fun readClipboard() = clipboard.primaryClip?.takeIf { it.itemCount > 0 }?.getItemAt(0)?.text?.toString().orEmpty()

    override suspend fun writeClipboard(text: String) = clipboard.setPrimaryClip(ClipData.newPlainText("FFAI", text))

    override suspend fun notify(title: String, body: String) {
        if (!Notifier.permit(context)) throw Declined("the app may not show notifications")
        Notifier.showFromAgent(context, title, body)
    }

    override fun browse(url: String) {
        val page = url.toHttpUrlOrNull() ?: return
        start(Intent(Intent.ACTION_VIEW, Uri.parse(page.toString())).addCategory(Intent.CATEGORY_BROWSABLE))
    }

    fun openSettings() {
        start(Intent(Settings.ACTION_APPLICATION_DETAILS_SETTINGS, Uri.fromParts("package", context.packageName, null)))
    }

    /** False if no app takes it: a work profile may not even have a browser. */
    private fun start(intent: Intent) = runCatching { context.startActivity(intent.addFlags(Intent.FLAG_ACTIVITY_NEW_TASK)) }.isSuccess
}
